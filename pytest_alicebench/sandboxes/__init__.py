"""One protocol for every sandbox. Each kind is a module here with `backend() -> Backend`."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field

from pytest_alicebench.records import Data, Record, Text

# Host paths that no sandbox may see, besides the usual ones. A run adds its root and its data folder.
concealed: list[Path] = []
# Who is told of a long wait, such as an image's download. A run adds its progress line.
listeners: list[Callable[[str], None]] = []

Limit = Literal["wall", "cpu", "memory"]


class Limits(Record):
    cpu_s: float = Field(default=600, gt=0)
    wall_s: float = Field(default=600, gt=0)
    memory_mb: int = Field(default=4096, gt=0)
    processes: int = Field(default=256, gt=0)
    disk_mb: int = Field(default=1024, gt=0)
    output_bytes: int = Field(default=1_000_000, gt=0)
    # Every core, unless set.
    cpus: int | None = Field(default=None, gt=0)

    @property
    def backstop_cpu_s(self) -> int:
        """The kernel's limit, for services. It kills without saying why, so ours must come well before."""
        return int(2 * self.cpu_s) + 5


class Environment(Record):
    """What a task needs of its sandbox."""

    workdir: str = "/workspace"
    limits: Limits = Limits()
    image: str | None = None
    # Path inside the sandbox to path on the host, read-only.
    mounts: dict[str, Path] = Field(default_factory=dict)
    # Empty folders to write in, besides the working directory and /tmp.
    writable: tuple[str, ...] = ()
    # Installed distributions that the sandbox's Python may import, with what they depend on.
    packages: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)
    # Path inside the sandbox to a Unix socket on the host, which has to be open to every user.
    sockets: dict[str, Path] = Field(default_factory=dict)
    # A grant, for which the caller needs the user's consent. The sandbox starts connected.
    network: bool = False
    # Work in a throwaway copy of the image as it is, with its own working directory, /tmp and user.
    writable_root: bool = False
    # A name or number in the image, with an optional `:group`.
    user: str | None = None
    # Grants to root, such as CHOWN and SETUID for a package manager.
    capabilities: tuple[str, ...] = ()

    @property
    def needs_container(self) -> bool:
        return bool(self.image or self.writable_root or self.user or self.capabilities)


class Completed(Record):
    """How a command ended. `output` is stdout and stderr as one ordered stream."""

    exit_code: int
    output: Text
    truncated: bool = False
    limit: Limit | None = None


class Sandbox(Protocol):
    """A live, isolated machine. Its methods raise `Fault` when the sandbox itself breaks."""

    def run(
        self,
        command: str | Sequence[str],
        *,
        stdin: str | bytes = b"",
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Completed:
        """Run a shell line or an argument list in the working directory."""

    def read(self, path: str) -> bytes:
        """A regular file's content. Raises FileNotFoundError, or another OSError, as a local read would."""

    def write(self, path: str, data: str | bytes) -> None:
        """Write a file, making its folders. Raises OSError where that is refused or the disk is full."""

    def upload(self, folder: Path, destination: str) -> None:
        """Copy a host folder's content in."""

    def interrupt(self) -> None:
        """From another thread: stop the running commands as if they had reached their wall limit."""

    def set_network(self, on: bool) -> None:
        """Cut or restore a granted network. Raises `NotRun` without the grant, or where it cannot switch."""

    def close(self) -> None:
        """End every process and drop every file. Safe to call twice, and from another thread."""


class Backend(Protocol):
    """A way of making sandboxes. It is thread-safe."""

    kind: str

    def open(self, environment: Environment) -> Sandbox: ...

    def launch(self, environment: Environment, command: Sequence[str]) -> subprocess.Popen[bytes]:
        """Start one command in a sandbox of its own, with pipes. The sandbox ends when it does.

        The caller reads the pipes, so it limits wall time and output. Only Docker denies it namespaces.
        """

    def build(self, folder: Path, *, network: bool = False, timeout: float = 600) -> str:
        """Build the folder's Dockerfile, and return a name for `Environment.image`."""

    def describe(self, environment: Environment) -> Data:
        """What the bundle attests: kind, limits, network policy, visible paths and image digest."""
