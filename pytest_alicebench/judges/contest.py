"""Judges a contest program on LiveCodeBench's tests. Expected answers never enter the sandbox."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_alicebench.contests.answers import parse_value, same_output, same_value
from pytest_alicebench.contests.payload import Example
from pytest_alicebench.errors import Fault
from pytest_alicebench.execution import guests
from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.runner import ENVIRONMENT, Runner, encode_inputs, shared_runner
from pytest_alicebench.execution.values import MAX_BYTES, Unreadable, decode
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.tasks.livecodebench import ContestTask, code_of

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

TEST_CPU_S = 6


def judge(task: ContestTask, attempt: Attempt, trial: "Trial") -> Verdict:
    runner = shared_runner(trial.backend, trial.attest(ENVIRONMENT))
    code, comparison = code_of(attempt), trial.options.comparison
    with trial.cpu:
        tests = task.tests()
        reason = failure(runner, code, task.function, tests, tolerant=comparison == "tolerant")
    runner.excuse_numpy(reason)
    details = {"comparison": comparison, "tests": len(tests), "test_cpu_s": TEST_CPU_S, "extracted": code}
    return Verdict(passed=reason is None, reason=reason, details=details)


def failure(
    runner: Runner, code: str, function: str | None, tests: Sequence[Example], *, tolerant: bool
) -> str | None:
    """Why the program fails, at the first test that it does. Without a `function`, it reads stdin."""
    if not code.strip():
        return "no code block in the reply"
    entry, setting = ("method", function) if function else ("script", TEST_CPU_S)
    guest = guests.program(["contests.guest"], entry, code, setting)
    where = "loading"
    try:
        with runner.load(guest, (TEST_CPU_S + 1) * len(tests) + 5) as program:
            for number, test in enumerate(tests, 1):
                where = f"test {number} of {len(tests)}"
                [question] = encode_inputs([[test.input]])
                if len(question) > MAX_BYTES:
                    raise Fault(f"the input of {where} is over {MAX_BYTES >> 20} MB, the runner's limit")
                [answer] = program.each([question], [TEST_CPU_S])
                got = decode(answer.body)
                if not (
                    same_value(got, parse_value(test.output), tolerant=tolerant)
                    if function
                    else isinstance(got, str) and same_output(got, test.output, tolerant=tolerant)
                ):
                    return f"{where}: wrong answer"
    except (Failed, Unreadable) as error:
        return f"{where}: {error}"
    return None
