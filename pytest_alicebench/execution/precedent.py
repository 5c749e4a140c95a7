"""A test that depends only on the answers it gets, and so need not see again those that it has accepted."""

from collections import deque
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.runner import Function, Program, Runner

REMEMBERED_BYTES = 50_000


class PureTest:
    def __init__(self, runner: Runner, program: Program) -> None:
        self.runner, self.program = runner, program
        # Its questions, with the answers of a candidate that passed.
        self.accepted: list[tuple[bytes, bytes]] = []

    def check(self, candidate: Function, cpu_s: float) -> None:
        """Raises `Failed` unless the candidate passes. It is never asked a second time for one answer."""
        accepted = self.accepted
        coming = candidate.calls([question for question, _ in accepted]) if accepted else iter(())
        heard = []
        for _, answer in accepted:
            heard.append(next(coming))
            if heard[-1] != answer:
                break
        else:
            if accepted:
                return
        sent, answers = deque(question for question, _ in accepted), chain(heard, coming)
        exchanges = []

        def ask(question: bytes) -> bytes:
            if sent and sent.popleft() == question:
                answer = next(answers)
            else:  # The test has taken another path, so the answers that are still coming do not count.
                sent.clear()
                with suppress(Failed):
                    deque(answers, maxlen=0)
                answer = candidate.call(question)
            exchanges.append((question, answer))
            return answer

        self.runner.examine(self.program, ask, cpu_s)
        if sum(len(question) + len(answer) for question, answer in exchanges) < REMEMBERED_BYTES:
            self.accepted = exchanges


pure_test = lru_cache(maxsize=4096)(PureTest)
