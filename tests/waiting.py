"""Waiting for a condition, in tests and in the agents that they write. Each agent gets a copy of this."""

import time
from pathlib import Path


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def lines(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []
