"""A line now and then during a long run. pytest's dots lag behind the run-ahead, and say nothing of money."""

import os
import threading
import time
from contextlib import suppress

from pytest_alicebench.run.coordinator import Coordinator
from pytest_alicebench.text import dollars, printable, seconds

FIRST_AFTER_S = 5


def status(coordinator: Coordinator, done_before: int, elapsed: float) -> str:
    with coordinator.changed:
        scores = [result.score for result in coordinator.folder.results.values()]
        in_flight = len(coordinator.schedule.running)
        spent = coordinator.folder.spent()
    planned, done = len(coordinator.folder.plan.items), len(scores)
    parts = [f"{done}/{planned} done", f"{in_flight} in flight", f"spent {dollars(spent)}"]
    if done > done_before:
        parts.insert(2, f"score so far {sum(scores) / done:.1f}")
        parts.append(f"about {seconds((planned - done) * elapsed / (done - done_before))} left")
    activity, coordinator.activity = coordinator.activity, ""
    return printable("alicebench: " + ", ".join(filter(None, [*parts, activity])))


def start(coordinator: Coordinator, ended: threading.Event) -> None:
    """Call this while pytest is not capturing, since it keeps hold of the real standard output."""
    output = os.dup(1)
    started, done_before = time.monotonic(), len(coordinator.folder.results)

    def report() -> None:
        with suppress(OSError), os.fdopen(output, "w") as stream:
            pause = FIRST_AFTER_S
            while not ended.wait(pause):
                print(
                    "\n" + status(coordinator, done_before, time.monotonic() - started),
                    file=stream,
                    flush=True,
                )
                pause = 10 if stream.isatty() else 30

    threading.Thread(target=report, daemon=True).start()
