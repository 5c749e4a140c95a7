"""An A/B experiment in words, for the terminal and Markdown alike."""

from collections import Counter
from collections.abc import Callable, Iterator

from pytest_alicebench.plan import Plan
from pytest_alicebench.scoring.experiments import Arm, Contrast, Experiment
from pytest_alicebench.scoring.paired import ALPHA
from pytest_alicebench.text import dollars

MOST_SCENARIOS = 12


def difference(amount: float | None) -> str:
    return ("" if not amount else "+" if amount > 0 else "-") + dollars(amount and abs(amount))


def composite(arm: Arm) -> str:
    return "" if arm.composite is None else f"{arm.composite:.2f}"


# A column that is empty in every row is left out.
COLUMNS: dict[str, Callable[[Contrast], str]] = {
    "A": lambda c: f"{c.a.solved}/{c.pairs}",
    "B": lambda c: f"{c.b.solved}/{c.pairs}",
    "change": lambda c: f"{c.change:+.1f}",
    "composite": lambda c: composite(c.a) and composite(c.b) and f"{composite(c.a)} to {composite(c.b)}",
    "cost difference": lambda c: difference(c.cost_difference_usd),
    "verdict": lambda c: c.verdict,
}


def title(experiment: Experiment, plan: Plan) -> str:
    a, b = (plan.solvers[name].label for name in (experiment.solver_a, experiment.solver_b))
    return f"Experiment on {experiment.bench}: A is {a}, B is {b}"


def table(experiment: Experiment, most: int | None) -> list[list[str]]:
    """The headings and rows. Of too many scenarios, those that moved most."""
    shown = list(experiment.scenarios)
    if most and len(shown) > most:
        shown = sorted((s for s in shown if s.change), key=lambda s: (-abs(s.change), s.change))[:most]
    rows: list[tuple[str, Contrast]] = [*((s.case, s) for s in shown), ("all", experiment)]
    columns = {name: cell for name, cell in COLUMNS.items() if any(cell(row) for _, row in rows)}
    return [["scenario", *columns], *([name, *(c(row) for c in columns.values())] for name, row in rows)]


def remarks(experiment: Experiment, most: int | None) -> Iterator[str]:
    count, (low, high) = len(experiment.scenarios), experiment.ci95
    yield (
        f"Score {experiment.a.score:.1f} to {experiment.b.score:.1f}: {experiment.change:+.1f} "
        f"(95% CI {low:+.1f} to {high:+.1f}, p = {experiment.p_two_sided:.3g}). "
        f"Cost {dollars(experiment.a.cost_usd)} to {dollars(experiment.b.cost_usd)}."
    )
    if 2 * 0.5**count > ALPHA:
        yield "These are too few scenarios for any change to be significant: a verdict holds for them alone."
    if most and count > most:
        tally = Counter(scenario.verdict for scenario in experiment.scenarios).most_common()
        yield f"{count} scenarios, all in report.json: {', '.join(f'{n} {name}' for name, n in tally)}."
    if experiment.unpaired:
        yield f"{experiment.unpaired} items are left out: they or their partners have no verdict."
