"""Whether a run is good enough: required cases, thresholds, limits and the baseline."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from pydantic import Field

from pytest_alicebench.plan import Plan
from pytest_alicebench.records import Key, Record, Result, grouped, total
from pytest_alicebench.scoring.paired import BenchChange, Comparison
from pytest_alicebench.scoring.scores import Score, points
from pytest_alicebench.scoring.sides import Side
from pytest_alicebench.text import some

Status = Literal["passed", "failed", "error"]


class Check(Record):
    name: str
    solver: str | None = None
    status: Status
    message: str
    culprits: tuple[Key, ...] = Field(default=(), description="The items that made it fail.")


class Gate(Record):
    status: Status = Field(description="`error` when the run is incomplete.")
    checks: tuple[Check, ...]
    comparisons: dict[str, Comparison] = Field(
        default_factory=dict, description="With the baseline, by solver."
    )


def check(
    name: str, solver: str | None, passed: bool, message: str, culprits: Iterable[Result] = ()
) -> Check:
    keys = () if passed else tuple(result.key for result in culprits)
    return Check(
        name=name, solver=solver, status="passed" if passed else "failed", message=message, culprits=keys
    )


def pass_rates(plan: Plan, results: Iterable[Result]) -> Iterator[Check]:
    """A check for each case that must be solved in some share of its seeds."""
    for (bench, case, solver), seeds in grouped(results, lambda result: result.key[:3]).items():
        if rate := plan.benches[bench].cases[case].pass_rate:
            needed = math.ceil(rate * len(seeds) - 1e-9)
            missed = [result for result in seeds if result.outcome != "solved"]
            solved = len(seeds) - len(missed)
            reasons = "; ".join(dict.fromkeys(result.reason or result.outcome for result in missed))
            message = f"{solved} of {len(seeds)} passed, {needed} required" + f": {reasons}" * bool(missed)
            found = check(f"{bench}[{case}]", solver, solved >= needed, message, seeds)
            undecided = solved < needed <= solved + sum(not result.graded for result in seeds)
            yield found.but(status="error") if undecided else found


def required(side: Side, rates: Sequence[Check]) -> Iterator[Check]:
    """No score makes up for a case that is required."""
    short = {rate.name for rate in rates if rate.solver == side.solver and rate.status == "failed"}
    for name, cases in side.graded.items():
        plans = side.plan.benches[name].cases
        if any(case.required for case in plans.values()):
            failed = [
                case
                for case, seeds in cases.items()
                if f"{name}[{case}]" in short
                or (plans[case].must_pass and any(result.outcome != "solved" for result in seeds))
            ]
            message = f"required cases failed: {some(failed)}" if failed else "no required case failed"
            yield check(name, side.solver, not failed, message)


def thresholds(side: Side, scores: Sequence[Score]) -> Iterator[Check]:
    graded = [result for cases in side.graded.values() for seeds in cases.values() for result in seeds]
    for name, least in side.plan.gates.min_score.items():
        found = [score.score for score in scores if (score.solver, score.name) == (side.solver, name)]
        if not found:
            yield check(f"min score, {name}", side.solver, False, "the run has no such score")
            continue
        benches = side.plan.counted_in(name)
        short = [result for result in graded if result.bench in benches and points(result) < 100]
        unsolved = [result for result in short if result.outcome == "unsolved"]
        met = min(found) >= least
        message = f"{math.floor(min(found) * 100 + 1e-9) / 100:g} {'meets' if met else 'is under'} {least:g}"
        yield check(f"min score, {name}", side.solver, met, message, unsolved or short)


def limits(side: Side) -> Iterator[Check]:
    gates = side.plan.gates
    own = [result for result in side.results if result.solver == side.solver]
    if gates.max_cost_usd is not None:
        yield at_most("cost", side, total(result.cost_usd for result in own), gates.max_cost_usd, "USD")
    if gates.max_latency_s is not None:
        slow = sorted(result.duration_s for result in own)[math.ceil(0.95 * len(own)) - 1]
        found = at_most("latency", side, slow, gates.max_latency_s, "s at the 95th percentile")
        over = tuple(result.key for result in own if result.duration_s > gates.max_latency_s)
        yield found.but(culprits=over) if found.status == "failed" else found


def at_most(name: str, side: Side, value: float | None, limit: float, unit: str) -> Check:
    if value is None:
        return check(
            name, side.solver, False, "it is unknown; give the solver a price, and have it report usage"
        )
    within = round(value, 9) <= limit
    return check(
        name, side.solver, within, f"{value:.4g} {unit} is {'within' if within else 'over'} {limit:g}"
    )


def ratio(pairs: Sequence[tuple[float | None, float | None]]) -> float | None:
    before, after = total(pair[0] for pair in pairs), total(pair[1] for pair in pairs)
    if before is None or after is None:
        return None
    return after / before if before else math.inf if after else 1


def regression(side: Side, change: BenchChange) -> Check:
    tolerance = side.plan.gates.tolerance
    tolerated = change.fell and -change.change <= tolerance
    finding = "lost half of its score or more" if change.finding == "collapsed" else change.finding
    message = f"{change.before:.1f} to {change.after:.1f}, {finding} (p = {change.p_worse_adjusted:.2g})"
    message += f", within the tolerance of {tolerance:g}" * tolerated
    cases = side.graded[change.bench]
    culprits = (r for fallen in change.regressed for r in cases[fallen.case] if points(r) < fallen.before)
    return check(f"baseline, {change.bench}", side.solver, tolerated or not change.fell, message, culprits)


def against_baseline(side: Side, comparison: Comparison) -> Iterator[Check]:
    gates, changes = side.plan.gates, comparison.benches
    if not changes:
        yield check("baseline", side.solver, False, "no case has a verdict in both runs")
    yield from (regression(side, change) for change in changes)
    for name, limit, pairs in (
        ("cost", gates.max_cost_ratio, [change.cost_usd for change in changes]),
        ("latency", gates.max_latency_ratio, [change.duration_s for change in changes]),
    ):
        if limit is not None:
            yield at_most(f"baseline, {name}", side, ratio(pairs), limit, "times the baseline's")


def decide(
    sides: Sequence[Side],
    scores: Sequence[Score],
    rates: Sequence[Check],
    comparisons: Mapping[str, Comparison],
) -> Gate:
    """The gate of one run, given a side for each of its solvers."""
    gates = sides[0].plan.gates
    checks = []
    if missing := [result for result in sides[0].results if not result.graded]:
        message = f"{len(missing)} items have no verdict. The first: {missing[0].reason}"
        checks.append(Check(name="complete", status="error", message=message))
    if gates.update:
        message = "a run with --alice-update passes no gate; run again without it"
        checks.append(check("recording", None, False, message))
    for side in () if gates.update else sides:
        checks += [*required(side, rates), *thresholds(side, scores), *limits(side)]
        if gates.baseline:
            checks += against_baseline(side, comparisons[side.solver])
    failed = any(found.status == "failed" for found in checks)
    status: Status = "error" if missing else "failed" if failed else "passed"
    return Gate(status=status, checks=tuple(checks), comparisons=dict(comparisons))
