"""A solver that the user chose, for benchmarks that mean nothing with the default one."""

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import NotRun

REMEDY = "name your agent with --alice-solver=SPEC, or `solver` in [tool.alicebench]"


def check(settings: Settings) -> None:
    if not settings.solver:
        raise NotRun(f"no agent: {REMEDY}")
