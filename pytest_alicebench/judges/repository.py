"""Applies an attempt's diff in a fresh sandbox, and runs the hidden tests there."""

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.repositories import patches, protected, review, testrun, workspace
from pytest_alicebench.repositories.tally import LOG_LIMIT, SOLVABLE, Tally, untested
from pytest_alicebench.sandboxes import Sandbox, packages
from pytest_alicebench.tasks.repository import RepositoryTask
from pytest_alicebench.text import some

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial


def judge(task: RepositoryTask, attempt: Attempt, trial: "Trial") -> Verdict:
    trial.release()
    if failure := workspace.capture_failure(attempt, trial):
        return untested(task, failure)

    def graded(attempt: Attempt) -> Verdict:
        with trial.cpu, closing(trial.open(task.environment)) as sandbox:
            verdict = grade(task, attempt, sandbox)
        if verdict.passed:
            SOLVABLE.add(task.digest)
        return verdict

    verdict = graded(attempt)
    # A diff's failure is the solver's doing only if the task can be solved here.
    doubtful = patches.of(attempt) and task.digest not in SOLVABLE
    if doubtful and not (own := graded(task.reference(None))):
        log = own.details.get("log", "")[-1500:]
        raise Fault(f"the task's own fix fails here ({own.reason}); check its tools and limits:\n{log}")
    return verdict


def grade(task: RepositoryTask, attempt: Attempt, sandbox: Sandbox) -> Verdict:
    """The verdict, reached in a sandbox that nobody has used.

    An attempt with no diff is tested too: that counts the tests that it leaves failing.
    """
    required = (*task.fail_to_pass, *task.pass_to_pass)
    tests = {*task.hidden, *(test.partition("::")[0] for test in required)}
    diff = patches.of(attempt)

    task.prepare(sandbox)
    try:
        changes = patches.stage(sandbox, diff) if diff else {}
        staged = partial(patches.staged_text, sandbox)
        discarded = protected.discarded(changes, task.base, tests, staged, _installed(task))
        patches.check_out(sandbox, without=discarded)
        kept = sorted(changes.keys() - discarded)
        sources = review.sources(sandbox, kept)
        outcomes = testrun.run(sandbox, task.hidden, required, kept, task.timeout_s)
    except (patches.Rejected, workspace.Failed) as error:
        if not diff:
            raise
        return untested(task, f"patch_apply: {error}")

    reviewed = review.Review(attempt, diff if changes else "", task.fix, tests, sources, discarded)
    statuses = {test: outcomes.of(test) for test in required}
    unfixed, regressions = (
        [test for test in group if statuses[test] != "passed"]
        for group in (task.fail_to_pass, task.pass_to_pass)
    )
    tampering = some(outcomes.tampering) if outcomes.tampering else None
    tally = Tally(task, unfixed, regressions, tampering, outcomes.stopped)
    test_edits = [path for path in changes if protected.is_test(path, tests)]
    reasons = tally.problems() if changes else ["the attempt holds no diff", *tally.problems()]
    if reasons and discarded:
        reasons.append(f"discarded from the diff: {some(discarded)}")
    return Verdict(
        passed=not reasons,
        reason="; ".join(reasons) or None,
        checks=tally.checks(reviewed) | {"discarded_files": len(discarded), "test_edits": len(test_edits)},
        details={
            "changed": kept,
            "discarded": discarded,
            "test_edits": test_edits,
            "tampering": outcomes.tampering,
            "tests": statuses,
            "log": outcomes.output[-LOG_LIMIT:],
        },
    )


def _installed(task: RepositoryTask) -> set[str]:
    paths = packages.contents(task.environment.packages)
    return {path.name.partition(".")[0] for path in paths if path.parent == packages.SITE}
