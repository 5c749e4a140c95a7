"""This user's spending by day, shared by every run on the machine."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from pytest_alicebench.errors import NotRun
from pytest_alicebench.folders import user_folder

FORMAT = 1
SCHEMA = f"""
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS charges (id INTEGER PRIMARY KEY, day TEXT NOT NULL, usd REAL NOT NULL);
    CREATE INDEX IF NOT EXISTS by_day ON charges (day, usd);
    PRAGMA user_version = {FORMAT};
"""
# Sums of floats may land a hair over a limit that they meet exactly.
SLACK = 1e-9


class Ledger:
    """Not thread-safe, but safe between processes."""

    def __init__(self) -> None:
        self.path = user_folder("ledger") / "ledger.sqlite"
        self.database: sqlite3.Connection | None = None

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        try:
            if self.database is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                database = sqlite3.connect(
                    self.path, timeout=60, isolation_level=None, check_same_thread=False
                )
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise NotRun(f"the ledger {self.path} is from a later release; upgrade pytest-alicebench")
                database.executescript(SCHEMA)
                self.database = database
            yield self.database
        except (OSError, sqlite3.Error) as error:
            raise NotRun(f"the ledger {self.path} is unusable ({error}); repair it or move it away") from None

    def charge(self, usd: float, daily_limit: float = float("inf")) -> int | None:
        """Add a charge and return its id, unless it would pass the limit. One statement, so it is atomic."""
        with self.opened() as database:
            cursor = database.execute(
                "INSERT INTO charges (day, usd) SELECT :day, :usd"
                " WHERE (SELECT TOTAL(usd) FROM charges WHERE day = :day) + :usd <= :limit",
                {"day": date.today().isoformat(), "usd": usd, "limit": daily_limit + SLACK},
            )
            return cursor.lastrowid if cursor.rowcount else None

    def correct(self, charge: int, usd: float) -> None:
        with self.opened() as database:
            database.execute("UPDATE charges SET usd = ? WHERE id = ?", (usd, charge))

    def close(self) -> None:
        if self.database:
            self.database.close()
            self.database = None
