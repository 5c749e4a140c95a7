"""Holds a browser to its limits while it shows one page."""

import asyncio
import time
from contextlib import suppress

import psutil
from playwright.async_api import Error

from pytest_alicebench.pages.chromium import Chromium
from pytest_alicebench.pages.scene import Limits

POLL_S = 0.1
# A browser that is only short of CPU still gets this much of it in this time.
WORK_CPU_S, PATIENCE_S = 0.3, 30


class Overrun(Exception):
    """The page hung, crashed or took too much. This is a verdict on the page."""


class Watch:
    def __init__(self, chromium: Chromium, limits: Limits) -> None:
        self.chromium, self.limits = chromium, limits
        self.cpu: dict[int, float] = {}
        self.largest_mb = 0.0
        self.steps = 0
        self.crashed = False

    def progress(self) -> None:
        self.steps += 1

    def crash(self, page: object) -> None:
        self.crashed = True

    def measure(self) -> float:
        """The CPU time of all the browser's processes, those that have ended included."""
        for process in self.chromium.processes():
            with suppress(psutil.Error):
                self.cpu[process.pid] = sum(process.cpu_times()[:2])
                self.largest_mb = max(self.largest_mb, process.memory_info().rss / 2**20)
        return sum(self.cpu.values())

    async def guard(self) -> None:
        """Raise `Overrun` as soon as a limit is passed, or `Error` if the cause may be the machine."""
        limits, steps = self.limits, 0
        start = frame_start = last_work = self.measure()
        worked_at = time.monotonic()
        while True:
            await asyncio.sleep(POLL_S)
            used = self.measure()
            if self.steps != steps or used - last_work > WORK_CPU_S:
                last_work, worked_at = used, time.monotonic()
            if self.steps != steps:
                steps, frame_start = self.steps, used
            if self.largest_mb > limits.memory_mb:
                raise Overrun(f"the page took more than {limits.memory_mb} MB of memory")
            if self.crashed:
                raise Error("the tab crashed")
            # Until the first step, the time is the browser's own.
            if steps and used - frame_start > limits.frame_cpu_s:
                raise Overrun(f"the page never yields: one frame took over {limits.frame_cpu_s:g} s of CPU")
            if used - start > limits.page_cpu_s:
                raise Overrun(f"the page is too slow: it took over {limits.page_cpu_s:g} s of CPU")
            if time.monotonic() - worked_at > PATIENCE_S:
                raise Error(f"the tab slept for {PATIENCE_S} s without drawing")
