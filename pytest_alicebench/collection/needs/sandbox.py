"""A working sandbox, for anything that runs code."""

from pytest_alicebench.config import Settings
from pytest_alicebench.sandboxes.choice import choose


def check(settings: Settings) -> None:
    choose(settings.sandbox)
