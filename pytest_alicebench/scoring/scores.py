"""Scores per benchmark, axis and overall: successive weighted means, per solver."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean, median, stdev
from typing import Literal, get_args

from pydantic import Field

from pytest_alicebench.names import AXES, Rung
from pytest_alicebench.plan import BenchPlan, Plan
from pytest_alicebench.records import Record, Result, grouped, total
from pytest_alicebench.scoring import stats

Level = Literal["bench", "axis", "overall"]
USUAL_KS = (1, 2, 3, 5, 10, 100)


class Score(Record):
    solver: str
    level: Level
    name: str
    selfcheck: bool
    score: float = Field(description="0 to 100. Items without a verdict count 0.")
    graded_score: float | None = Field(description="The same over the items that have a verdict.")
    ci95: tuple[float, float]
    seed_mean: float
    seed_stdev: float | None
    pass_at_k: dict[str, float]
    pass_all_k: dict[str, float] = Field(description="pass^k")
    cases: int
    solved: int
    unsolved: int
    error: int
    not_run: int
    cost_usd: float | None
    judge_cost_usd: float | None
    cost_per_correct: float | None
    duration_s: float
    tokens_per_s: float | None
    ttft_s: float | None
    by_label: dict[str, dict[str, float]] = Field(default_factory=dict)
    checks: dict[str, float] = Field(
        default_factory=dict, description="Each check's mean, where it was made."
    )

    @property
    def items(self) -> int:
        return self.solved + self.unsolved + self.error + self.not_run


@dataclass
class Part:
    """One solver's results on one benchmark, and that benchmark's share of a score."""

    bench: BenchPlan
    results: Sequence[Result]
    share: float = 1

    def cases(self) -> Iterator[tuple[float, list[Result]]]:
        """Each case's share of the score, and its seeds."""
        by_case = grouped(self.results, lambda result: result.case)
        weight = sum(self.bench.cases[case].weight for case in by_case)
        return (
            (self.share * self.bench.cases[case].weight / weight, seeds) for case, seeds in by_case.items()
        )


def points(result: Result) -> float:
    return result.score - result.penalty


def mean_points(results: Sequence[Result]) -> float:
    return fsum(map(points, results)) / len(results)


def score_of(parts: Sequence[Part], keep: Callable[[Result], bool] = lambda _: True) -> float | None:
    """The score over some of the results. Penalties take a benchmark down to 0 at most."""
    scores, shares = [], []
    for part in parts:
        if kept := [result for result in part.results if keep(result)]:
            cases = Part(part.bench, kept).cases()
            scores.append(max(0.0, sum(share * mean_points(seeds) for share, seeds in cases)))
            shares.append(part.share)
    # Rounded, so that 8 of 10 meets a threshold of 80 whatever the order of the sum.
    return round(fmean(scores, shares), 9) if scores else None


def seed_scores(parts: Sequence[Part]) -> list[float]:
    """The score of each seed alone. A case that lacks a seed keeps its mean, and so adds no deviation."""
    seeds = {result.seed for part in parts for result in part.results}
    by_part = []
    for part in parts:
        whole, shifts = 0.0, dict.fromkeys(seeds, 0.0)
        for share, results in Part(part.bench, part.results).cases():
            mean = mean_points(results)
            whole += share * mean
            for result in results:
                shifts[result.seed] += share * (points(result) - mean)
        by_part.append([max(0.0, whole + shift) for shift in shifts.values()])
    return [round(fmean(scores, [part.share for part in parts]), 9) for scores in zip(*by_part, strict=True)]


def summarise(parts: Sequence[Part], plan: Plan, level: Level, name: str) -> Score:
    results = [result for part in parts for result in part.results]
    shares, cases = zip(*(case for part in parts for case in part.cases()), strict=True)
    score = score_of(parts) or 0.0
    means = [sum(result.score for result in seeds) / len(seeds) / 100 for seeds in cases]
    low, high = stats.wilson(score / 100, stats.effective_size(means, shares))
    tallies = [(len(seeds), sum(result.outcome == "solved" for result in seeds)) for seeds in cases]
    fewest = min(samples for samples, _ in tallies)
    ks = sorted({k for k in (*USUAL_KS, fewest) if k <= fewest})

    def estimates(estimator: Callable[[int, int, int], float | None]) -> dict[str, float]:
        return {str(k): round(fmean([estimator(*tally, k) or 0 for tally in tallies], shares), 9) for k in ks}

    by_seed = seed_scores(parts)
    counts = Counter(result.outcome for result in results)
    cost = total(result.cost_usd for result in results)
    speeds = [result.tokens_per_s for result in results if result.tokens_per_s is not None]
    waits = [result.ttft_s for result in results if result.ttft_s is not None]
    return Score(
        solver=results[0].solver,
        level=level,
        name=name,
        selfcheck=plan.solvers[results[0].solver].selfcheck,
        score=score,
        graded_score=score_of(parts, lambda r: r.graded) if counts["error"] or counts["not_run"] else score,
        ci95=(round(100 * low, 4), round(100 * high, 4)),
        seed_mean=fmean(by_seed),
        seed_stdev=stdev(by_seed) if len(by_seed) > 1 else None,
        pass_at_k=estimates(stats.pass_at_k),
        pass_all_k=estimates(stats.pass_all_k),
        cases=len(cases),
        solved=counts["solved"],
        unsolved=counts["unsolved"],
        error=counts["error"],
        not_run=counts["not_run"],
        cost_usd=cost,
        judge_cost_usd=total(result.judge_cost_usd for result in results),
        cost_per_correct=cost / counts["solved"] if cost is not None and counts["solved"] else None,
        duration_s=round(sum(result.duration_s for result in results), 3),
        tokens_per_s=median(speeds) if speeds else None,
        ttft_s=median(waits) if waits else None,
        by_label=by_label(parts[0]) if level == "bench" else {},
        checks=mean_checks(results) if level == "bench" else {},
    )


def by_label(part: Part) -> dict[str, dict[str, float]]:
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in part.results:
        for pair in part.bench.cases[result.case].labels.items():
            groups[pair].append(result)
    table: dict[str, dict[str, float]] = defaultdict(dict)
    for (label, value), results in sorted(groups.items()):
        table[label][value] = score_of([Part(part.bench, results)]) or 0
    return table


def mean_checks(results: Sequence[Result]) -> dict[str, float]:
    values = [
        (name, value) for r in results for name, value in r.checks.items() if isinstance(value, int | float)
    ]
    return {
        name: fmean(value for _, value in pairs) for name, pairs in grouped(values, lambda p: p[0]).items()
    }


def ladder(plan: Plan, scores: Iterable[Score], solver: str) -> dict[str, float]:
    """The mean benchmark score on each rung, lowest first: where does the solver fall off?"""
    own = (score for score in scores if score.solver == solver and score.level == "bench")
    rungs = grouped(own, lambda score: plan.benches[score.name].rung)
    return {rung: fmean(score.score for score in rungs[rung]) for rung in get_args(Rung) if rung in rungs}


def all_scores(plan: Plan, results: Iterable[Result]) -> list[Score]:
    by_solver = grouped(results, lambda result: result.solver)
    return [score for own in by_solver.values() for score in one_solvers_scores(plan, own)]


def one_solvers_scores(plan: Plan, results: Sequence[Result]) -> Iterator[Score]:
    parts = [Part(plan.benches[name], own) for name, own in grouped(results, lambda r: r.bench).items()]
    by_bench = {part.bench.name: summarise([part], plan, "bench", part.bench.name) for part in parts}

    def mean(counted: Sequence[Part], level: Level, name: str) -> Score:
        if len(counted) > 1:
            return summarise(counted, plan, level, name)
        return by_bench[counted[0].bench.name].but(level=level, name=name, by_label={}, checks={})

    overall = []
    for axis in AXES:
        of_axis = [part for part in parts if part.bench.axis == axis]
        yield from (by_bench[part.bench.name] for part in of_axis)
        weight = sum(part.bench.weight for part in of_axis)
        counted = [Part(p.bench, p.results, p.bench.weight / weight) for p in of_axis if p.bench.weight]
        if counted:
            yield mean(counted, "axis", axis)
        if axis_weight := plan.axis_weights.get(axis, 1):
            overall += [Part(part.bench, part.results, part.share * axis_weight) for part in counted]
    if overall:
        yield mean(overall, "overall", "overall")
