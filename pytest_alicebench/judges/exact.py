"""The reply must equal the task's answer, apart from its reasoning and outer whitespace."""

from itertools import zip_longest
from typing import TYPE_CHECKING

from pytest_alicebench.data.formats import tidy
from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.reply_text import spoken
from pytest_alicebench.tasks import Task

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

SHOWN = 60


def judge(task: Task, attempt: Attempt, trial: "Trial") -> Verdict:
    expected, got = tidy(getattr(task, "answer", "")), tidy(spoken(attempt.text))
    if not expected:
        raise Fault(f"judge.exact needs an answer, and case {task.case.id!r} has none; use another judge")
    # The right answer may itself look like reasoning.
    if expected in (got, tidy(attempt.text)):
        return Verdict(passed=True)
    # Long texts are shown from just before their first difference.
    agreed = next(n for n, pair in enumerate(zip_longest(expected, got)) if pair[0] != pair[1])
    start = agreed - SHOWN // 2 if agreed >= SHOWN else 0
    return Verdict(passed=False, reason=f"expected {excerpt(expected, start)}, got {excerpt(got, start)}")


def excerpt(text: str, start: int) -> str:
    return repr("..." * (start > 0) + text[start : start + SHOWN] + "..." * (len(text) > start + SHOWN))
