"""A Docker engine, for tasks that come as images."""

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import NotRun
from pytest_alicebench.sandboxes.choice import choose


def check(settings: Settings) -> None:
    if settings.sandbox == "bwrap":
        raise NotRun("bubblewrap cannot run images; use --alice-sandbox=auto or --alice-sandbox=docker")
    choose("docker")
