"""The `Sandbox` protocol for any backend that can execute a command. It needs sh, cat, head and tar."""

import errno
import io
import os
import posixpath
import tarfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_alicebench.errors import NotRun
from pytest_alicebench.sandboxes import Completed, Environment, Limit
from pytest_alicebench.sandboxes.streams import Capture

READ_LIMIT = 256 << 20
TRANSFER_S = 60
KILLED = 137
STARVED = "the machine ran out of memory before the sandbox's limit; lower --alice-concurrency, or free some"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

# Files move through commands, so a path or a link means only what it means inside.
ERRORS = {81: errno.ENOENT, 82: errno.EISDIR, 83: errno.EINVAL}
REGULAR = '[ -d "$1" ] && exit 82; [ -e "$1" ] && [ ! -f "$1" ] && exit 83; '
READ = f'[ -e "$1" ] || exit 81; {REGULAR}exec head -c {READ_LIMIT + 1} "$1"'
WRITE = f'{REGULAR}[ -d "${{1%/*}}/" ] || mkdir -p "${{1%/*}}/" && exec cat > "$1"'
UNPACK = 'mkdir -p "$1" && exec tar -xof - -C "$1"'


class Ending(NamedTuple):
    exit_code: int
    limit: Limit | None


class ShellSandbox(ABC):
    def __init__(self, environment: Environment) -> None:
        self.environment = environment

    @abstractmethod
    def execute(
        self, argv: Sequence[str], stdin: bytes, timeout: float, env: Mapping[str, str], capture: Capture
    ) -> Ending:
        """Run `argv` in the working directory, with `env` on top of the backend's own variables."""

    @abstractmethod
    def interrupt(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def run(
        self,
        command: str | Sequence[str],
        *,
        stdin: str | bytes = b"",
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Completed:
        limits = self.environment.limits
        capture = Capture(limits.output_bytes)
        exit_code, limit = self.execute(
            ["/bin/sh", "-c", command] if isinstance(command, str) else command,
            _bytes(stdin),
            limits.wall_s if timeout is None else min(timeout, limits.wall_s),
            {**self.environment.env, **(env or {})},
            capture,
        )
        return Completed(exit_code=exit_code, output=capture.text(), truncated=capture.truncated, limit=limit)

    def read(self, path: str) -> bytes:
        return self._transfer(READ, path, b"")

    def write(self, path: str, data: str | bytes) -> None:
        self._transfer(WRITE, path, _bytes(data))

    def upload(self, folder: Path, destination: str) -> None:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for entry in sorted(folder.iterdir()):
                tar.add(entry, entry.name, filter=_writable)
        self._transfer(UNPACK, destination, archive.getvalue())

    def set_network(self, on: bool) -> None:
        if on and not self.environment.network:
            raise NotRun("this sandbox was not granted the network; open it with network=True")
        if self.environment.network and not on:
            raise NotRun("only Docker can cut a live sandbox's network; use --alice-sandbox=docker")

    def _transfer(self, script: str, path: str, data: bytes) -> bytes:
        capture = Capture(READ_LIMIT)
        argv = ["/bin/sh", "-c", script, "sh", posixpath.join(self.environment.workdir, path)]
        exit_code, limit = self.execute(argv, data, TRANSFER_S, {"PATH": SYSTEM_PATH}, capture)
        if number := errno.EFBIG if capture.truncated else ERRORS.get(exit_code):
            raise OSError(number, os.strerror(number), path)
        if exit_code:
            cause = f"over the {limit} limit" if limit else capture.text()[-500:].strip()
            raise OSError(errno.EIO, cause or f"exit status {exit_code}", path)
        return bytes(capture.kept)


def _bytes(data: str | bytes) -> bytes:
    return data.encode(errors="surrogateescape") if isinstance(data, str) else data


def _writable(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """A copy of a read-only installation must still be editable."""
    member.mode |= 0o200
    return member
