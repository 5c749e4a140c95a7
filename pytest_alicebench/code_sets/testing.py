"""Runs a task's tests against a set of files, on the warm runner."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.guests import program
from pytest_alicebench.execution.runner import ENVIRONMENT as FUNCTION_ENVIRONMENT
from pytest_alicebench.execution.runner import Function, Runner
from pytest_alicebench.execution.values import decode

if TYPE_CHECKING:
    from pytest_alicebench.tasks.code_set import CodeTask

ENVIRONMENT = FUNCTION_ENVIRONMENT.but(packages=("hypothesis", "pytest"))
TESTS_CPU_S = 60
# A call with no positional argument comes from the harness itself, whatever the candidate sends.
REPORT = b"[[],"
BRIDGE = "code_sets.bridge"


class Outcome(NamedTuple):
    """How one test or one rule of structure went."""

    cases: tuple[bool, ...]
    failure: str | None = None


class Switchboard:
    """Passes the tests' messages to the candidate, and keeps their reports."""

    def __init__(self, candidate: Function) -> None:
        self.candidate = candidate
        self.outcomes: list[Outcome] = []

    def call(self, question: bytes) -> bytes:
        if not question.startswith(REPORT):
            return self.candidate.call(question)
        failures = decode(question)[1]["report"] or ["the test has no cases"]
        first = next(filter(None, failures), None)
        self.outcomes.append(Outcome(tuple(failure is None for failure in failures), first))
        return b"null"


def run(runner: Runner, task: "CodeTask", tree: Mapping[str, str]) -> dict[str, Outcome]:
    """Each test's outcome. If the candidate dies or runs out of time, the tests that remain fail."""
    if not task.tests:
        return {}
    spec = task.spec
    modules = {path.partition("/")[0].removesuffix(".py") for path in task.solution}
    trees = {"before": spec.files, "reference": task.solution}
    order = [(test.part, test.name) for test in task.tests]
    tests = program([BRIDGE, "code_sets.harness"], "run", order, spec.test_sources, trees, modules)
    start = program([BRIDGE, "code_sets.candidate"], "start", dict(tree))
    outcomes, stopped = [], "no verdict"
    try:
        with runner.load(start, spec.cpu_s) as candidate:
            board = Switchboard(candidate)
            outcomes = board.outcomes
            runner.examine(tests, board.call, TESTS_CPU_S)
    except Failed as error:
        stopped = str(error)
    outcomes += [Outcome((), stopped)] * (len(order) - len(outcomes))
    return {test.name: outcome for test, outcome in zip(task.tests, outcomes, strict=True)}
