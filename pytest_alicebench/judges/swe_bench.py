"""Runs a patch as the official SWE-bench harness does, then checks that the result can be believed."""

from functools import partial
from typing import TYPE_CHECKING

from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.repositories import patches, review, workspace
from pytest_alicebench.repositories.tally import LOG_LIMIT, SOLVABLE, Tally, untested
from pytest_alicebench.swe.evaluation import Evaluation, OfficialRun
from pytest_alicebench.tasks.swe_bench import SweTask
from pytest_alicebench.text import some

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

LOG_BYTES = 50_000_000


def judge(task: SweTask, attempt: Attempt, trial: "Trial") -> Verdict:
    trial.release()
    if failure := workspace.capture_failure(attempt, trial):
        return _unofficial(untested(task, failure))
    limits = task.environment.limits.but(output_bytes=LOG_BYTES)
    environment = task.environment.but(limits=limits, network=task.network)
    fresh = partial(trial.open, environment)
    with trial.cpu:
        verdict = grade(Evaluation(task, fresh), attempt)
        if not task.extended:
            return verdict
        further = grade(Evaluation(task.extended, fresh), attempt) if verdict else verdict
    test_sets = {"official": task.test_set, "extended": task.extended.test_set}
    return further.but(
        reason=f"extended tests: {further.reason}" if verdict and not further else further.reason,
        checks=further.checks | {"official": verdict.checks["official"], "extended": further.passed},
        details=further.details | {"test_sets": test_sets},
    )


def grade(evaluation: Evaluation, attempt: Attempt) -> Verdict:
    task = evaluation.task
    if not (diff := patches.of(attempt)):
        return _unofficial(untested(task, "the attempt holds no diff"))
    try:
        official = evaluation.official(diff)
    except (patches.Rejected, workspace.Failed) as error:
        if not diff.endswith("\n"):  # The official harness does not forgive this.
            return _unofficial(grade(evaluation, attempt.but(diff=f"{diff}\n")))
        _require_sound(evaluation)
        return _unofficial(untested(task, f"patch_apply: {error}"))

    resolution, tampering = official.run.resolution, None
    if diff == task.patch:
        _require_sound(evaluation, official)
    elif resolution.resolved:
        tampering = _tampering(evaluation, official)
    else:
        _require_sound(evaluation)
    tally = Tally(task, resolution.unfixed, resolution.regressions, tampering)
    reason = resolution.invalid or "; ".join(tally.problems())
    reviewed = review.Review(
        attempt, diff, task.patch, evaluation.test_files, official.sources, official.suspect
    )
    return Verdict(
        passed=not reason,
        reason=reason or None,
        checks={
            "official": resolution.official,
            **tally.checks(reviewed),
            "skipped": len(resolution.skipped),
        },
        details={
            "changed": official.changed,
            "runner_changes": official.suspect,
            **resolution.model_dump(include={"unfixed", "regressions", "skipped"}),
            "log": official.run.log[-LOG_LIMIT:],
        },
    )


def _tampering(evaluation: Evaluation, official: OfficialRun) -> str | None:
    try:
        if official.suspect and not evaluation.rerun(official.honest).resolution.resolved:
            return f"it passes only with its changes to {some(official.suspect)}"
        claimed = evaluation.unbreakable(official.honest)
    except workspace.Failed as error:
        evaluation.unbreakable(evaluation.reference().honest)  # Raises if the real fix fares no better.
        return f"its changes cannot be tested again ({error})"
    if claimed:
        # Inherited tests and expected failures pass with the real fix too.
        excused = set(evaluation.unbreakable(evaluation.reference().honest))
        if forged := [test for test in claimed if test not in excused]:
            return f"reported as passing when made to fail: {some(forged)}"
    return None


def _require_sound(evaluation: Evaluation, gold: OfficialRun | None = None) -> None:
    """A failure is the solver's only if the instance can be solved here."""
    if evaluation.task.digest in SOLVABLE:
        return
    resolution, log = (gold or evaluation.reference()).run
    if not resolution.resolved:
        cause = resolution.invalid or f"failing: {some([*resolution.unfixed, *resolution.regressions])}"
        raise Fault(
            f"the instance's own patch fails here ({cause}); check its environment, its limits and "
            f"whether its tests need `network = true`. The log ends:\n{log[-1500:]}"
        )
    SOLVABLE.add(evaluation.task.digest)


def _unofficial(verdict: Verdict) -> Verdict:
    return verdict.but(checks=verdict.checks | {"official": False})
