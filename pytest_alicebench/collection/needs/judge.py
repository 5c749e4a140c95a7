"""A judge model."""

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import NotRun
from pytest_alicebench.judges.opinion import NO_JUDGE


def check(settings: Settings) -> None:
    if not settings.judge:
        raise NotRun(NO_JUDGE)
