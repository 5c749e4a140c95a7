"""A test that depends only on the answers it gets, and so need not see again those that it has accepted."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.runner import Function, Program, Runner

REMEMBERED_BYTES = 50_000
Exchange = tuple[bytes, bytes]


class Misled(Failed):
    """The candidate failed on a question that was sent ahead, and that the test then did not ask."""


class PureTest:
    def __init__(self, runner: Runner, program: Program) -> None:
        self.runner, self.program = runner, program
        # Its questions, with the answers of a candidate that passed.
        self.accepted: list[Exchange] = []

    def check(self, program: Program, cpu_s: float) -> None:
        """Raises `Failed` unless the program passes. A wrong answer gets no second try."""
        accepted = self.accepted  # Another thread may replace it.
        questions = [question for question, _ in accepted]
        with suppress(Misled), self.runner.load(program, cpu_s, questions) as candidate:
            return self.examine(candidate, accepted, cpu_s)
        with self.runner.load(program, cpu_s) as candidate:
            return self.examine(candidate, (), cpu_s)

    def examine(self, candidate: Function, accepted: Sequence[Exchange], cpu_s: float) -> None:
        sent = deque(question for question, _ in accepted)
        coming, heard = candidate.first_answers, []
        for _, answer in accepted:
            heard.append(next(coming))
            if heard[-1] != answer:
                break
        else:
            if accepted:
                return
        answers, exchanges = chain(heard, coming), []

        def ask(question: bytes) -> bytes:
            if sent and sent.popleft() == question:
                answer = next(answers)
            else:  # The test has taken another path, so the answers that are still coming do not count.
                sent.clear()
                try:
                    deque(answers, maxlen=0)
                except Failed:
                    raise Misled from None
                answer = candidate.call(question)
            exchanges.append((question, answer))
            return answer

        self.runner.examine(self.program, ask, cpu_s)
        if sum(len(question) + len(answer) for question, answer in exchanges) < REMEMBERED_BYTES:
            self.accepted = exchanges


pure_test = lru_cache(maxsize=4096)(PureTest)
