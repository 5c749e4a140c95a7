"""Judges one turn of a polyglot exercise, and says what the solver is to be told if another is due."""

from typing import TYPE_CHECKING

from pytest_alicebench import edit_formats
from pytest_alicebench.errors import BadInput
from pytest_alicebench.exercises.testrun import run_tests, tests_to_pass
from pytest_alicebench.fixtures import current
from pytest_alicebench.records import Attempt, Data, Verdict
from pytest_alicebench.tasks import Task
from pytest_alicebench.tasks.polyglot import FILES, Exercise
from pytest_alicebench.text import some

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

REPAIR = "Some of your edits could not be applied, and any others were. Send the failed ones again.\n\n{}"
RETRY = "{}\n\nThe attempt failed: {}. The tests are right and cannot be changed, so fix the code in {}."


def as_exercise(task: Task) -> Exercise:
    if not isinstance(task, Exercise):
        raise BadInput('judge.exercise needs exercises; add format="polyglot" to the bench marker')
    return task


def require_toolchain() -> None:
    """Raise `NotRun`, before the solver costs anything, unless this item's tests can pass here."""
    trial = current()
    tests_to_pass(as_exercise(trial.task), trial)


def judge(task: Task, attempt: Attempt, trial: "Trial") -> Verdict:
    """Edits add up over the turns. `details["follow_up"]` is the next prompt, or None at the end."""
    task = as_exercise(task)
    earlier = [verdict for verdict in trial.verdicts if FILES in verdict.details]
    last = earlier[-1].details if earlier else {FILES: task.stubs, "discarded": []}
    proposed, errors = edited(task, attempt, last)
    # The example may replace a build file, which no solver can.
    files = {
        name: text for name, text in proposed.items() if task.may_write(name) or proposed == task.example
    }
    discarded = sorted({*last["discarded"], *proposed} - files.keys())

    tries = 1 + sum(verdict.details["tested"] for verdict in earlier)
    repairs = sum(verdict.checks["tries"] == tries for verdict in earlier)
    checks: dict[str, int] = {"tries": tries}
    if FILES not in attempt.meta:
        checks["well_formed"] = not errors and all(v.checks.get("well_formed", True) for v in earlier)
    details: Data = {
        FILES: files,
        "reply": attempt.text,
        "edit_errors": errors,
        "discarded": discarded,
    }
    if errors and repairs < task.options.repairs:
        details |= {"tested": False, "follow_up": REPAIR.format("\n\n".join(errors))}
        return Verdict(passed=False, reason="malformed edits", checks=checks, details=details)

    failure, log = tested(task, files, trial)
    if failure and errors:
        failure = f"malformed edits, and {failure}"
    if failure and discarded:
        failure += f"; changes to {some(discarded)} were discarded"
    retry = failure and tries < task.options.tries
    follow_up = RETRY.format(log, failure, ", ".join(task.stubs)).strip() if retry else None
    details |= {"tested": True, "follow_up": follow_up, "log": log, "tests": tests_to_pass(task, trial)}
    return Verdict(passed=not failure, reason=failure, checks=checks, details=details)


def edited(task: Exercise, attempt: Attempt, last: Data) -> edit_formats.Edited:
    """A changed workspace speaks for the solver. Otherwise its reply does."""
    if isinstance(found := attempt.meta.get(FILES), dict):
        return edit_formats.Edited(task.stubs | {name: str(text) for name, text in found.items()}, [])
    if attempt.text == last.get("reply"):  # As when a replay line has one reply for all turns.
        return edit_formats.Edited(last[FILES], last["edit_errors"])
    return edit_formats.apply(task.options.edit_format, attempt.text, last[FILES])


def tested(task: Exercise, files: dict[str, str], trial: "Trial") -> tuple[str | None, str]:
    """Why these files fail, if they do, and the tests' output."""
    required = tests_to_pass(task, trial)
    if files == task.stubs != task.example:
        return "no file was changed", ""
    run = run_tests(task, files, trial)
    if not run.failure and run.passed < required:
        return f"the tests ended early, with {run.passed} of {required} passed", run.output
    return run.failure, run.output
