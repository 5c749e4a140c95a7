"""Picks the sandbox that this machine can run. There is no unsandboxed choice."""

import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from pytest_alicebench import registry
from pytest_alicebench.errors import NotRun
from pytest_alicebench.records import Data
from pytest_alicebench.sandboxes import Backend, Environment, Sandbox

if TYPE_CHECKING:
    from pytest_alicebench.sandboxes.docker import Docker
    from pytest_alicebench.sandboxes.engine import Engine


def choose(kind: str = "auto") -> Backend:
    """The backend of that kind, tried once per process. Raises `NotRun` with the remedy."""
    found = _probe(kind)
    if isinstance(found, str):
        raise NotRun(found)
    return found


def docker_engine() -> "Engine":
    return cast("Docker", choose("docker")).engine


@cache
def _probe(kind: str) -> Backend | str:
    if kind == "auto":
        if not isinstance(light := _probe("bwrap"), str):
            return Routed(light)
        return f"{light}; or use Docker: {heavy}" if isinstance(heavy := _probe("docker"), str) else heavy
    if kind == "bwrap" and sys.platform != "linux":
        return "the bubblewrap sandbox needs Linux"
    try:
        backend: Backend = registry.find("sandboxes", kind, "backend")()
    except NotRun as error:
        return str(error)
    return backend


class Routed:
    """The usual backend, and Docker for an environment that only a container can give."""

    def __init__(self, usual: Backend) -> None:
        self.usual, self.kind = usual, usual.kind

    def open(self, environment: Environment) -> Sandbox:
        return self._for(environment).open(environment)

    def launch(self, environment: Environment, command: Sequence[str]) -> subprocess.Popen[bytes]:
        return self._for(environment).launch(environment, command)

    def build(self, folder: Path, *, network: bool = False, timeout: float = 600) -> str:
        return choose("docker").build(folder, network=network, timeout=timeout)

    def describe(self, environment: Environment) -> Data:
        return self._for(environment).describe(environment)

    def _for(self, environment: Environment) -> Backend:
        return choose("docker") if environment.needs_container else self.usual
