"""Prerequisites of benchmarks. Each is a module here with `check(settings)`, which raises `NotRun`."""

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import NotRun
from pytest_alicebench.registry import find


def missing(need: str, settings: Settings) -> str | None:
    """What is lacking and how to get it, or None if the need is met."""
    try:
        find("collection.needs", need, "check")(settings)
    except NotRun as error:
        return str(error)
    return None
