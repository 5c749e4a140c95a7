"""The run's append-only record: one JSON event per line, written as it happens."""

import math
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

FORMAT = 1
SYNC_EVERY_S = 0.5
NAME = "journal.jsonl"
# An event's offset and length.
Place = tuple[int, int]


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = path.open("ab+", buffering=0)
        self.lock = threading.Lock()
        self.size = self.file.tell()
        self.synced_at = -math.inf

    def append(self, event: str, *, durable: bool = False, **fields: Any) -> Place:
        """Write one event, whole or not at all, and return where it lies."""
        line = to_json({"event": event, **fields}) + b"\n"
        with self.lock:
            start = self.size
            try:
                if self.file.write(line) != len(line):
                    raise OSError("the disk is full")
            except OSError:
                self.file.truncate(start)
                raise
            self.size += len(line)
        # A write already survives a kill. Syncing is against power loss, and too slow for every line.
        if durable and time.monotonic() - self.synced_at > SYNC_EVERY_S:
            self.synced_at = time.monotonic()
            os.fsync(self.file.fileno())
        return start, len(line)

    def events(self) -> Iterator[tuple[Place, Any]]:
        """Every event so far, or None for a damaged one. Half a last line, as a kill leaves, is cut off."""
        start = 0
        with self.path.open("rb") as file:
            for line in file:
                if not line.endswith(b"\n"):
                    self.size = self.file.truncate(start)
                    return
                try:
                    event = from_json(line)
                except ValueError:
                    event = None
                yield (start, len(line)), event
                start += len(line)

    def event_at(self, place: Place) -> Any:
        start, length = place
        with self.lock:
            self.file.seek(start)
            return from_json(self.file.read(length))

    def close(self) -> None:
        self.file.close()
