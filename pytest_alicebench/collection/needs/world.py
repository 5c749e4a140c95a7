"""Solvers whose effects can be seen."""

from pytest_alicebench.config import Settings
from pytest_alicebench.effects.watching import REMEDY
from pytest_alicebench.errors import NotRun
from pytest_alicebench.solvers.choice import table_of


def check(settings: Settings) -> None:
    for spec in settings.solver:
        table, _ = table_of(spec, settings)
        if table["kind"] in ("replay", "stored"):
            raise NotRun("side effects are judged on a live agent, which no file holds; run the agent")
        watched = table["kind"] == "http" and table.keys() & {"metrics", "data"}
        if not (watched or table["kind"] in ("incubator", "reference", "null", "wrong")):
            raise NotRun(f"the effects of {spec} cannot be seen; {REMEDY}")
