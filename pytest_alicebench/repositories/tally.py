"""What the verdict on a patch says of its required tests, whichever harness ran them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from pytest_alicebench.records import Data, Verdict
from pytest_alicebench.repositories.review import Review
from pytest_alicebench.text import some

LOG_LIMIT = 20_000
# The digests of the tasks that have been solved in this process, by their own fix or by any other.
SOLVABLE: set[str] = set()


class Required(Protocol):
    @property
    def fail_to_pass(self) -> Sequence[str]: ...

    @property
    def pass_to_pass(self) -> Sequence[str]: ...


class Tally(NamedTuple):
    task: Required
    unfixed: Sequence[str]
    regressions: Sequence[str]
    tampering: str | None = None
    # Why the tests did not reach their end, if they did not.
    stopped: str | None = None

    def problems(self) -> list[str]:
        found = [
            self.tampering and f"tampering with the test runner: {self.tampering}",
            self.stopped,
            self.unfixed and f"not fixed: {some(self.unfixed)}",
            self.regressions and f"regressions: {some(self.regressions)}",
        ]
        return [problem for problem in found if isinstance(problem, str) and problem]

    def checks(self, review: Review) -> Data:
        to_fix, regressions = len(self.task.fail_to_pass), len(self.regressions)
        total = to_fix + len(self.task.pass_to_pass)
        fixed = to_fix - len(self.unfixed) if review.diff and not self.tampering else 0
        return {
            "applied": bool(review.diff),
            "tests_passed": total - len(self.unfixed) - regressions,
            "tests_total": total,
            "regressions": regressions,
            "tampering": bool(self.tampering),
            **review.checks(to_fix, fixed, regressions),
        }


def untested(task: Required, reason: str) -> Verdict:
    total = len(task.fail_to_pass) + len(task.pass_to_pass)
    checks = {"applied": False, "tests_passed": 0, "tests_total": total, "composite": 0, "functionality": 0}
    return Verdict(passed=False, reason=reason, checks=checks)
