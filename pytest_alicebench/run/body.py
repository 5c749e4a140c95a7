"""Runs a benchmark's body once, and turns what happened into a trace."""

import inspect
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from statistics import fmean
from typing import Any

import pytest

from pytest_alicebench.collection.items import Item
from pytest_alicebench.errors import AliceError, Fault, NotRun
from pytest_alicebench.fixtures import CURRENT, SandboxFixture, SolverFixture, current
from pytest_alicebench.records import Attempt, Case, Outcome, Result, Trace, plain
from pytest_alicebench.run.assertions import AssertionWatch
from pytest_alicebench.run.coordinator import Claim
from pytest_alicebench.run.trial import Services, Trial
from pytest_alicebench.solvers import STAND_INS
from pytest_alicebench.solvers.python import as_attempt, call

REASON_LENGTH = 400


class OverridingSolver:
    """A conftest's `solver`, run under the journal and the budget like any other."""

    def __init__(self, theirs: Any) -> None:
        self.theirs = theirs

    def __getattr__(self, name: str) -> Any:
        return getattr(self.theirs, name)

    def solve(self, case: Case, *args: Any, **options: Any) -> Attempt:
        trial = current()

        def ask() -> Attempt:
            before = trial.delegated
            if hasattr(self.theirs, "solve"):
                attempt = as_attempt(self.theirs.solve(case, *args, **options))
            else:
                attempt = call(partial(self.theirs, case), trial)
            if trial.delegated == before and trial.solver.identity.kind not in STAND_INS:
                raise Fault(
                    f"the `solver` fixture answered without asking {trial.key.solver}, which it wraps; "
                    "call it, or drop the fixture's `solver` argument"
                )
            return attempt

        return trial.solve(case, ask)


def run_body(
    item: Item, claim: Claim, services: Services, body: Callable[..., Any], fixtures: dict[str, Any]
) -> tuple[Trace, BaseException | None]:
    started = time.perf_counter()
    # A body may call an agent of its own, but no gate passes on a solver that was never asked.
    own_agent = item.solver.identity.kind in STAND_INS and not services.settings.gated
    watch = AssertionWatch(inspect.unwrap(body).__code__, armed=own_agent and "solver" not in fixtures)
    trial = Trial(item, claim, services, watch)
    if not isinstance(fixtures.get("solver"), SolverFixture | None):
        fixtures = fixtures | {"solver": OverridingSolver(fixtures["solver"])}
    if not isinstance(fixtures.get("sandbox"), SandboxFixture):
        trial.sandbox_override = fixtures.get("sandbox")
    token = CURRENT.set(trial)
    error: BaseException | None = None
    try:
        if item.loaded.lacking:
            raise NotRun(item.loaded.lacking)
        with trial.cleanup:
            watch.start()
            try:
                body(**fixtures)
            finally:
                watch.stop()
        if not watch.seen:
            raise Fault("the body judged nothing; assert something of solver.solve(case), or call a judge")
    except BaseException as raised:
        # Only the main thread gets a real Ctrl-C.
        if isinstance(raised, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
            raise
        error = raised
    finally:
        CURRENT.reset(token)
    judged = error is None or (trial.verdicts and isinstance(error, AssertionError))
    if judged and not (trial.attempts or own_agent):
        error = Fault("the body never asked the solver; judge what solver.solve(case) returns")
    error = next(iter(trial.faults.values()), error)
    return trace_of(trial, error, time.perf_counter() - started), error


def outcome_of(error: BaseException | None) -> tuple[Outcome, str | None]:
    match error:
        case None:
            return "solved", None
        case AssertionError() | pytest.fail.Exception():
            return "unsolved", str(error).partition("\n")[0] or "an assertion failed"
        case NotRun() | pytest.skip.Exception():
            return "not_run", str(error)
        case AliceError():
            return "error", str(error)
    return "error", f"{type(error).__name__}: {error}"


def trace_of(trial: Trial, error: BaseException | None, duration: float) -> Trace:
    secrets, attempts = trial.services.secrets, trial.attempts
    outcome, reason = outcome_of(error)
    if trial.private and isinstance(error, pytest.skip.Exception):
        reason = "skipped by the body (private)"
    score, penalty = 100.0 * (outcome == "solved"), 0.0
    # The last verdict counts even if the body forgot to assert it, but cannot outvote a failed assertion.
    if trial.verdicts and outcome in ("solved", "unsolved"):
        verdict = trial.verdicts[-1]
        if not (verdict.passed or (trial.weighed and outcome == "solved")):
            outcome, reason = "unsolved", verdict.reason or "the judge rejected the attempt"
        if verdict.passed == (outcome == "solved"):
            score = 100.0 * verdict.passed if verdict.score is None else verdict.score
            penalty = verdict.penalty
    if outcome == "unsolved" and attempts and attempts[-1].truncated and "truncated" not in (reason or ""):
        reason = f"truncated: {reason}"
    usages = [attempt.usage for attempt in attempts if attempt.usage]
    speeds = [attempt.tokens_per_s for attempt in attempts if attempt.tokens_per_s]
    checks = {name: value for verdict in trial.verdicts for name, value in verdict.checks.items()}
    if attempts and attempts[-1].timed_out:
        checks["timed_out"] = attempts[-1].timed_out
    if any(attempt.meta.get("cached") for attempt in attempts):
        checks["cached"] = True
    result = Result(
        **trial.key._asdict(),
        outcome=outcome,
        score=score,
        penalty=penalty,
        # Masked first, since cutting could leave half of a key.
        reason=reason and secrets.mask(plain(reason))[:REASON_LENGTH],
        checks=checks,
        duration_s=round(duration, 4),
        # What is not billed costs nothing, unless a solver that was declared free says otherwise.
        cost_usd=sum(attempt.cost_usd or 0 for attempt in attempts),
        usage=reduce(add, usages) if usages else None,
        ttft_s=attempts[0].ttft_s if attempts else None,
        tokens_per_s=fmean(speeds) if speeds else None,
        artifacts=trial.artifacts,
    )
    unexpected = outcome == "error" and not isinstance(error, AliceError)
    if unexpected and error and error.__traceback__:
        error = error.with_traceback(error.__traceback__.tb_next)  # Start at the body.
    trace = Trace(
        result=result,
        prompts=tuple(trial.prompts),
        attempts=tuple(attempts),
        verdicts=tuple(trial.verdicts),
        traceback="".join(traceback.format_exception(error)) if unexpected else None,
    )
    return secrets.redact(trace)
