"""A killed process cannot clean up. So what it makes bears its name, and a later one removes that."""

import os
import shutil
import socket
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir


def owner() -> str:
    return f"{_machine()}-{os.getpid()}"


def is_orphan(label: str) -> bool:
    """Whether this owner was a process of this machine, and is dead."""
    machine, _, pid = label.partition("-")
    # On Windows there is no harmless signal to ask with.
    if machine == _machine() and pid.isdecimal() and os.name == "posix":
        try:
            os.kill(int(pid), 0)
        except (OSError, OverflowError) as error:
            return isinstance(error, ProcessLookupError)
    return False


def scratch() -> TemporaryDirectory[str]:
    """A temporary folder, which a later run removes if this one cannot."""
    return TemporaryDirectory(prefix=prefix())


@cache
def prefix() -> str:
    """What this process's temporary folders are called. Those of dead ones are removed first."""
    for folder in Path(gettempdir()).glob("alicebench-*.*"):
        with suppress(OSError, RecursionError):  # An agent may have nested its folders without end.
            if is_orphan(folder.stem.removeprefix("alicebench-")) and folder.lstat().st_uid == os.getuid():
                shutil.rmtree(folder)
    return f"alicebench-{owner()}."


@cache
def _machine() -> str:
    """Where a process id means the same process. Several CI jobs may share an engine and a host name.

    It is short, since the path of a Unix socket has to be.
    """
    namespace = Path("/proc/self/ns/pid")
    place = f"{socket.gethostname()}/{namespace.stat().st_ino if namespace.exists() else 0}"
    return f"{zlib.crc32(place.encode()):08x}"
