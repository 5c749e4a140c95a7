"""One event loop for all of a process's `async` solvers, since the clients that they keep belong to a loop.

It has no thread of its own. Whichever attempt holds `DRIVER` turns it, so a lone one stays on its thread.
"""

import asyncio
import atexit
import threading
from collections.abc import Coroutine
from typing import Any

from pytest_alicebench.agents.leash import TICK_S

LOOP = asyncio.new_event_loop()
DRIVER = threading.RLock()
atexit.register(lambda: LOOP.is_running() or LOOP.close())


def awaited(coroutine: Coroutine[Any, Any, Any]) -> Any:
    future = asyncio.run_coroutine_threadsafe(coroutine, LOOP)
    future.add_done_callback(lambda _: LOOP.call_soon_threadsafe(LOOP.stop))
    try:
        while not future.done():
            if DRIVER.acquire(timeout=TICK_S):
                try:
                    # A thread that is out of time can be stopped only when it wakes.
                    LOOP.call_later(TICK_S, LOOP.stop)
                    LOOP.run_forever()
                finally:
                    DRIVER.release()
        return future.result()
    finally:
        future.cancel()


def awaited_alone(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """For an attempt with a time limit, which another's blocking calls to its sandbox must not use up."""
    if not DRIVER.acquire(blocking=False):
        return asyncio.run(coroutine)
    try:
        return awaited(coroutine)
    finally:
        DRIVER.release()
