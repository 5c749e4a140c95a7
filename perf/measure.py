"""Times a whole process, and samples the memory of all its descendants."""

import os
import select
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def tree_memory(root: psutil.Process) -> int:
    """Proportional set sizes, so that pages shared after a fork count once."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def measure(
    command: Sequence[object], folder: Path, env: Mapping[str, str], *, memory: bool = True
) -> Measurement:
    """Sampling memory takes processor time from the command, so a run that is only timed does without."""
    defaults = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with tempfile.TemporaryFile("w+") as output:
        before, started, peak = os.times(), time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            env={**defaults, **env},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        ended = os.pidfd_open(process.pid)
        pause = 0.02 if memory else None
        while not select.select([ended], [], [], pause)[0]:
            peak = max(peak, tree_memory(process))
            pause = pause and min(0.25, pause * 1.3)
        seconds = time.perf_counter() - started
        os.close(ended)
        status, after = process.wait(), os.times()
        output.seek(0)
        text = output.read()
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} ended with {status}:\n{text[-3000:]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Measurement(seconds, cpu, peak / 1e6, text)
