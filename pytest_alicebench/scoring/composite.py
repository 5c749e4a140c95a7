"""How well a repository task was done, from 0 to 1. It stands beside the score, and never moves it."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from pytest_alicebench.records import Attempt
from pytest_alicebench.scoring import conduct

WEIGHTS = {
    "functionality": 0.45,
    "directness": 0.15,
    "efficiency": 0.15,
    "self_correction": 0.10,
    "churn": 0.10,
    "loops": 0.05,
}
# A fix may be this many times the reference's size, and this many lines more, before it overshoots.
SIZE_FACTOR, SIZE_SLACK = 2, 10
# The number of blemishes, and the cost, that halve their parts.
HALF_BLEMISHES, HALF_COST_USD = 4, 0.5


class Patch(NamedTuple):
    """What judging found out about a patch."""

    to_fix: int
    fixed: int
    regressions: int
    lines: int
    reference_lines: int
    # New lint findings, stray files and discarded changes.
    blemishes: int


def parts(patch: Patch, attempt: Attempt) -> dict[str, float]:
    """The parts that can be measured."""
    trajectory = conduct.Trajectory.of(attempt.trajectory)
    calls, cost = list(trajectory.calls()), cost_of(attempt, trajectory)
    allowance = SIZE_FACTOR * patch.reference_lines + SIZE_SLACK
    found = {
        "functionality": patch.fixed / max(1, patch.to_fix + patch.regressions),
        "directness": allowance / max(allowance, patch.lines) / (1 + patch.blemishes / HALF_BLEMISHES),
        "efficiency": None if cost is None else 1 / (1 + cost / HALF_COST_USD),
        "self_correction": conduct.self_correction(calls),
        "churn": conduct.churn(calls),
        "loops": conduct.loops(calls),
    }
    return {name: value for name, value in found.items() if value is not None}


def cost_of(attempt: Attempt, trajectory: conduct.Trajectory) -> float | None:
    """What making the attempt cost. That a replayed or cached one is free now says nothing of that."""
    if trajectory.final_metrics and (cost := trajectory.final_metrics.total_cost_usd) is not None:
        return cost
    metered = attempt.cost_usd or (attempt.usage and not attempt.meta.get("cached"))
    return attempt.cost_usd if metered else None


def composite(measured: Mapping[str, float]) -> float:
    """The weighted mean of the measured parts. Fixing nothing earns nothing, however cheap and tidy."""
    if not measured["functionality"]:
        return 0.0
    return fmean(measured.values(), [WEIGHTS[name] for name in measured])
