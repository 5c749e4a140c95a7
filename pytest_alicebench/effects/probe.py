"""Looks for effects in a data folder, whose writer is not trusted.

It runs as a process of its own, so that a hostile database can crash or hang nothing else. It follows
no link, opens only regular files, and gives SQLite a private copy. It prints what each effect lacks.
"""

import errno
import json
import os
import signal
import sqlite3
import stat
import sys
import unicodedata
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

MOST_BYTES = 128 << 20
# Processor time, which a busy machine does not stretch.
CPU_S = 20
# The exit status when the folder's content is what stopped the reading.
ILLEGIBLE = 3


class Absent(Exception):
    """The effect is not there, for this reason."""


class Unknown(Exception):
    """The effect may or may not be there."""


def opened(folder: str, path: str, files: ExitStack) -> int:
    """A regular file, reached step by step, so that no part of its path can be swapped for a link."""
    here = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    files.callback(os.close, here)
    *parents, name = path.split("/")
    try:
        for part, is_right in *((part, stat.S_ISDIR) for part in parents), (name, stat.S_ISREG):
            # Checked before, since opening a device acts on it, and after, since the agent may be quick.
            if right := is_right(os.stat(part, dir_fd=here, follow_symlinks=False).st_mode):
                here = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=here)
                files.callback(os.close, here)
            if not (right and is_right(os.fstat(here).st_mode)):
                raise Absent(f"{path} is not a regular file in the data folder")
    except FileNotFoundError:
        raise Absent(f"{path} does not exist") from None
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise Absent(f"{path} became a link") from None
        raise
    return here


def read(folder: str, path: str) -> bytes:
    with ExitStack() as files, open(opened(folder, path, files), "rb", closefd=False) as file:
        if os.fstat(file.fileno()).st_size > MOST_BYTES:
            raise Unknown(f"{path} is over {MOST_BYTES >> 20} MiB, which is the most that is read")
        return file.read(MOST_BYTES)


def document(folder: str, path: str, wanted: str) -> None:
    def even(text: str) -> str:
        return unicodedata.normalize("NFC", text).replace("\r\n", "\n")

    if even(wanted) not in even(read(folder, path).decode(errors="replace")):
        raise Absent(f"{path} does not contain {wanted!r}")


def quoted(name: str) -> str:
    """In backticks, since SQLite takes an unknown name in double quotes for a string."""
    return "`" + name.replace("`", "``") + "`"


def row(folder: str, path: str, table: str, values: dict[str, str], copy: Path) -> None:
    # Committed rows may still be in the log. A rollback journal is left behind: it can name other files.
    with suppress(Absent):
        Path(f"{copy}-wal").write_bytes(read(folder, f"{path}-wal"))
    copy.write_bytes(read(folder, path))
    tests = " AND ".join(f"CAST({quoted(name)} AS TEXT) = ? COLLATE BINARY" for name in values)
    try:
        with closing(sqlite3.connect(copy)) as database:
            for pragma in "trusted_schema=0", "cell_size_check=1", "query_only=1", "hard_heap_limit=64000000":
                database.execute(f"PRAGMA {pragma}")
            # A view or a virtual table is a program, and not a record. Neither has pages of its own.
            stored = (
                "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage AND name = ? COLLATE NOCASE"
            )
            if not database.execute(stored, [table]).fetchone():
                raise Absent(f"{path} has no table {table}")
            query = f"SELECT 1 FROM {quoted(table)} WHERE {tests} LIMIT 1"
            if not database.execute(query, [*values.values()]).fetchone():
                raise Absent(f"{table} in {path} has no row with {json.dumps(values, ensure_ascii=False)}")
    except (sqlite3.Error, MemoryError, UnicodeError) as error:
        raise Absent(f"{path} cannot be queried: {str(error)[:100] or 'it takes too much memory'}") from None


def lack(folder: str, effect: dict[str, Any], scratch: Path) -> str | None:
    try:
        if "file" in effect:
            with ExitStack() as files:
                opened(folder, effect["file"], files)
        elif "document" in effect:
            document(folder, effect["document"], effect["contains"])
        else:
            row(folder, effect["database"], effect["table"], effect["row"], scratch)
    except Absent as absent:
        return str(absent)
    return None


if __name__ == "__main__":
    signal.setitimer(signal.ITIMER_PROF, CPU_S)
    try:
        effects = enumerate(json.load(sys.stdin))
        json.dump([lack(sys.argv[1], effect, Path(sys.argv[2], str(n))) for n, effect in effects], sys.stdout)
    except (Unknown, PermissionError) as error:
        print(error, file=sys.stderr)
        sys.exit(ILLEGIBLE)
    except OSError as error:
        sys.exit(str(error))
