"""The paired analysis of two sides, case by case."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field

from pytest_alicebench.records import Record, Result, total
from pytest_alicebench.scoring.scores import Part, mean_points, score_of
from pytest_alicebench.scoring.sides import Side, cautions, mismatches
from pytest_alicebench.scoring.significance import holm, mean_interval, sign_flip

ALPHA = 0.05
Finding = Literal["worse", "collapsed", "better", "no clear change"]


class CaseChange(Record):
    case: str
    before: float
    after: float


class BenchChange(Record):
    """One benchmark, over the cases that have a verdict on both sides. Scores are 0 to 100."""

    bench: str
    cases: int
    before: float
    after: float
    ci95: tuple[float, float] | None = Field(description="Of the change: the paired t interval.")
    p_worse: float = Field(description="One-sided, by the sign-flip test on per-case means.")
    p_better: float
    p_two_sided: float
    p_worse_adjusted: float = Field(default=1, description="After Holm's correction over the benchmarks.")
    finding: Finding = "no clear change"
    too_small: bool = Field(default=False, description="Not even losing every case would be significant.")
    regressed: tuple[CaseChange, ...]
    improved: tuple[CaseChange, ...]
    flaky: tuple[str, ...] = Field(description="Cases whose outcome flips between seeds, on either side.")
    cost_usd: tuple[float | None, float | None] = Field(description="Before and after, for one seed of each.")
    duration_s: tuple[float, float] = Field(description="Likewise.")

    @property
    def change(self) -> float:
        return round(self.after - self.before, 9)

    @property
    def fell(self) -> bool:
        return self.finding in ("worse", "collapsed")


class Comparison(Record):
    format: Literal[1] = 1
    before: str
    after: str
    alpha: float
    benches: tuple[BenchChange, ...]
    mismatches: tuple[str, ...]
    cautions: tuple[str, ...]


def possible(change: float) -> float:
    """No score can move by more than 100, however wide the t interval of a few cases is."""
    return max(-100.0, min(100.0, change))


def pair(name: str, before: Side, after: Side) -> BenchChange:
    cases = [case for case in after.graded[name] if case in before.graded[name]]
    old, new = ([side.graded[name][case] for case in cases] for side in (before, after))
    means = {
        case: (round(mean_points(was), 9), round(mean_points(now), 9))
        for case, was, now in zip(cases, old, new, strict=True)
    }
    changes = [CaseChange(case=case, before=a, after=b) for case, (a, b) in means.items() if a != b]
    bench = after.plan.benches[name]
    usual_weight = fmean(bench.cases[case].weight for case in cases)
    differences = [(b - a) * bench.cases[case].weight / usual_weight for case, (a, b) in means.items()]
    p_worse, p_better = sign_flip(differences)
    interval = mean_interval(differences)
    was, now = (score_of([Part(bench, [r for seeds in side for r in seeds])]) or 0 for side in (old, new))
    return BenchChange(
        bench=name,
        cases=len(cases),
        before=was,
        after=now,
        ci95=interval and (possible(interval[0]), possible(interval[1])),
        p_worse=p_worse,
        p_better=p_better,
        p_two_sided=min(1, 2 * p_worse, 2 * p_better),
        regressed=tuple(change for change in changes if change.after < change.before),
        improved=tuple(change for change in changes if change.after > change.before),
        flaky=tuple(case for case, was, now in zip(cases, old, new, strict=True) if flips(was) or flips(now)),
        cost_usd=(one_pass(old, lambda r: r.cost_usd), one_pass(new, lambda r: r.cost_usd)),
        duration_s=(one_pass(old, lambda r: r.duration_s) or 0, one_pass(new, lambda r: r.duration_s) or 0),
    )


def flips(seeds: Sequence[Result]) -> bool:
    return len(seeds) > 1 and len({result.outcome for result in seeds}) > 1


def one_pass(cases: Sequence[Sequence[Result]], figure: Callable[[Result], float | None]) -> float | None:
    """A figure's sum over the cases, whatever their number of seeds."""
    return total((value := figure(result)) and value / len(seeds) for seeds in cases for result in seeds)


def finding(change: BenchChange, worse: bool, better: bool) -> Finding:
    if worse:
        return "worse"
    # No test can find this in a handful of cases, yet nobody would want it to pass.
    if len(change.regressed) >= 2 and change.change < 0 and change.after <= change.before / 2 + 1e-6:
        return "collapsed"
    return "better" if better else "no clear change"


def bench_changes(before: Side, after: Side, alpha: float = ALPHA) -> tuple[BenchChange, ...]:
    """Each benchmark that the sides share, with the tests corrected for their number."""
    changes = [
        pair(name, before, after)
        for name, cases in after.graded.items()
        if cases.keys() & before.graded.get(name, {}).keys()
    ]
    worse, better = holm([c.p_worse for c in changes]), holm([c.p_better for c in changes])

    def too_small(name: str) -> bool:
        shared = (seeds for case, seeds in before.graded[name].items() if case in after.graded[name])
        return len(changes) * 0.5 ** sum(any(r.score for r in seeds) for seeds in shared) > alpha

    return tuple(
        change.but(
            p_worse_adjusted=p_worse,
            finding=finding(change, p_worse <= alpha, p_better <= alpha),
            too_small=p_worse > alpha and too_small(change.bench),
        )
        for change, p_worse, p_better in zip(changes, worse, better, strict=True)
    )


def compare(before: Side, after: Side, alpha: float = ALPHA) -> Comparison:
    """It is for the caller to heed the mismatches."""
    return Comparison(
        before=before.plan.solvers[before.solver].label,
        after=after.plan.solvers[after.solver].label,
        alpha=alpha,
        benches=bench_changes(before, after, alpha),
        mismatches=tuple(mismatches(before, after)),
        cautions=tuple(cautions(before, after)),
    )
