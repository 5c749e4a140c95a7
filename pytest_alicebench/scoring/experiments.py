"""A/B experiments: two solvers of one run, paired by case and seed."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from pytest_alicebench.plan import Plan
from pytest_alicebench.records import Record, Result, grouped, total
from pytest_alicebench.scoring.paired import BenchChange, bench_changes
from pytest_alicebench.scoring.scores import mean_points
from pytest_alicebench.scoring.sides import Side

# Ends the name of an agent's twin, which is also told what the task knows.
INFORMED = "+context"
# Fewer runs than this can go from none to all by luck too easily.
STRONG_RUNS = 3
Effect = Literal["strong effect", "better", "task too easy", "no effect", "no clear effect", "worse"]


class Arm(Record):
    """One solver's part in some pairs."""

    solved: int
    score: float
    cost_usd: float | None
    composite: float | None


class Contrast(Record):
    pairs: int = Field(description="The (case, seed) pairs in which both solvers have a verdict.")
    a: Arm
    b: Arm
    change: float = Field(description="B's score less A's.")
    cost_difference_usd: float | None = Field(description="B's cost less A's, over all the pairs.")
    verdict: Effect


class Scenario(Contrast):
    case: str


class Experiment(Contrast):
    """Solver B against solver A, on one benchmark."""

    bench: str
    solver_a: str
    solver_b: str
    ci95: tuple[float, float] = Field(description="Of the change, with each case's seeds as one cluster.")
    p_two_sided: float
    unpaired: int = Field(description="Items left out, because they or their partners have no verdict.")
    scenarios: tuple[Scenario, ...]


def arm(results: Sequence[Result]) -> Arm:
    composites = [value for r in results if isinstance(value := r.checks.get("composite"), int | float)]
    return Arm(
        solved=[result.outcome for result in results].count("solved"),
        score=round(mean_points(results), 9),
        cost_usd=total([result.cost_usd for result in results]),
        composite=fmean(composites) if composites else None,
    )


def contrast(pairs: int, a: Arm, b: Arm) -> dict[str, Any]:
    """The fields of a `Contrast`."""
    change = round(b.score - a.score, 9)
    verdict: Effect
    if pairs >= STRONG_RUNS and (a.solved, b.solved) == (0, pairs):
        verdict = "strong effect"
    elif change:
        verdict = "better" if change > 0 else "worse"
    else:
        verdict = "task too easy" if a.solved == b.solved == pairs else "no effect"
    cost = None if a.cost_usd is None or b.cost_usd is None else round(b.cost_usd - a.cost_usd, 9)
    return {"pairs": pairs, "a": a, "b": b, "change": change, "cost_difference_usd": cost, "verdict": verdict}


def overall(change: BenchChange, scenarios: Sequence[Scenario]) -> Effect:
    """Unlike a scenario's verdict, this one takes a significant change, or one in most scenarios."""
    verdicts = [scenario.verdict for scenario in scenarios]
    if change.fell:
        return "worse"
    if 2 * verdicts.count("strong effect") >= len(verdicts) and "worse" not in verdicts:
        return "strong effect"
    if change.finding == "better":
        return "better"
    if change.regressed or change.improved:
        return "no clear effect"
    return "no effect" if "no effect" in verdicts else "task too easy"


def interval(change: BenchChange) -> tuple[float, float]:
    if change.ci95:
        return change.ci95
    # Every case moved alike. At least this share of such cases does, and the rest could move any way.
    share = 0.025 ** (1 / change.cases)
    return share * change.change - 100 * (1 - share), share * change.change + 100 * (1 - share)


def between(plan: Plan, results: Sequence[Result], a: str, b: str) -> Iterator[Experiment]:
    """One experiment for each benchmark in which the two solvers have a pair."""
    own = [result for result in results if result.solver in (a, b)]
    partners = grouped((result for result in own if result.graded), lambda r: (r.bench, r.case, r.seed))
    paired = [result for pair in partners.values() if len(pair) == 2 for result in pair]
    sides = Side(plan, paired, a), Side(plan, paired, b)
    for change in bench_changes(*sides):
        old, new = (side.graded[change.bench] for side in sides)
        scenarios = [
            Scenario(case=case, **contrast(len(seeds), arm(seeds), arm(new[case])))
            for case, seeds in old.items()
        ]
        pairs = sum(scenario.pairs for scenario in scenarios)
        # A benchmark's score weighs its cases.
        arms = (
            arm([result for seeds in cases.values() for result in seeds]).but(score=score)
            for cases, score in ((old, change.before), (new, change.after))
        )
        yield Experiment(
            **contrast(pairs, *arms) | {"verdict": overall(change, scenarios)},
            bench=change.bench,
            solver_a=a,
            solver_b=b,
            ci95=interval(change),
            p_two_sided=change.p_two_sided,
            unpaired=sum(result.bench == change.bench for result in own) - 2 * pairs,
            scenarios=tuple(scenarios),
        )


def all_experiments(plan: Plan, results: Sequence[Result]) -> Iterator[Experiment]:
    """An informed twin against its original, and any other solver against the first."""
    solvers = plan.solvers
    for name in solvers:
        original = name.removesuffix(INFORMED)
        control = original if original != name and original in solvers else next(iter(solvers))
        if control != name and not (solvers[control].selfcheck and solvers[name].selfcheck):
            yield from between(plan, results, control, name)
