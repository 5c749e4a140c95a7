"""A lock and condition that wake only the threads whose wait is over."""

import threading
from collections.abc import Callable


class Monitor:
    """Waking every waiter for every item cost more than a quick item does."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.waiters: dict[threading.Condition, Callable[[], object]] = {}

    def __enter__(self) -> None:
        self.lock.acquire()

    def __exit__(self, *error: object) -> None:
        self.lock.release()

    def wait_for(self, over: Callable[[], object], timeout: float | None = None) -> None:
        own = threading.Condition(self.lock)
        self.waiters[own] = over
        try:
            own.wait_for(over, timeout)
        finally:
            del self.waiters[own]

    def notify_all(self) -> None:
        for own, over in self.waiters.items():
            if over():
                own.notify()
