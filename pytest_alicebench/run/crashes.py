"""Decides which item is to blame when an xdist worker dies."""

import copy
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import execnet
import pytest

from pytest_alicebench.records import Key, Result, Trace
from pytest_alicebench.run.coordinator import Coordinator


def reachable(spec: execnet.XSpec) -> bool:
    if not spec.ssh:
        return True
    probe, group = copy.copy(spec), execnet.Group()
    probe.id = None
    try:
        group.makegateway(probe)
    except (execnet.HostNotFound, OSError, EOFError):
        return False
    finally:
        group.terminate(timeout=1)
    return True


def forgive_late_commands(node: Any) -> None:
    """xdist ends the run if it sends items to a worker whose death it has yet to notice.

    Once it does notice, it takes those items back. A run-ahead body can crash its worker at any moment.
    """
    send = node.sendcommand

    def send_if_alive(name: str, **arguments: object) -> None:
        with suppress(OSError):
            send(name, **arguments)

    node.sendcommand = send_if_alive


class Crashes:
    def __init__(self, config: pytest.Config, coordinator: Coordinator, keys: Mapping[str, Key]) -> None:
        self.coordinator = coordinator
        self.keys = keys
        # The other modes send an item again by themselves.
        self.must_resend = config.getoption("dist", None) in ("load", "worksteal")
        self.reported: set[str] = set()
        self.suspicion: Counter[Key] = Counter()
        self.explained = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.reported.add(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and error != "keyboard-interrupt":
            host_gone = not reachable(node.gateway.spec)
            self.explained = self.coordinator.lose(node.gateway.id, host_gone=host_gone) or host_gone
            if host_gone:
                self.move_replacement(node)

    def move_replacement(self, node: Any) -> None:
        """xdist would try the lost host again, and end the whole run when that fails."""
        others = (gateway.spec for gateway in list(node.nodemanager.group) if gateway is not node.gateway)
        if spec := next(filter(reachable, others), None):
            node.gateway.spec = copy.copy(spec)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport, sched: Any) -> None:
        """xdist blames the item that was being reported, which need not be the one that crashed."""
        if not (key := self.keys.get(crashitem)):
            return
        # If no body was running, this item's own fixtures are the likely cause. It gets one more chance.
        self.suspicion[key] += not self.explained
        reported, stopped = crashitem in self.reported, self.coordinator.stopped
        if stopped or self.explained or (self.suspicion[key] == 1 and not reported):
            report.outcome = "rerun"  # type: ignore[assignment]
            if self.must_resend and not (reported or stopped):
                sched.mark_test_pending(crashitem)
        else:
            self.coordinator.finish(Trace(result=Result.of(key, "error", str(report.longrepr))))
            report.alice_outcome = "error"  # type: ignore[attr-defined]
