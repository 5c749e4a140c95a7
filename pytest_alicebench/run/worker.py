"""The hooks of a process that runs items. pytest waits here for each item's result, and reports it."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

import pytest
from _pytest import runner

from pytest_alicebench.collection.nodes import OURS, item_of, our_fixtures, share_location
from pytest_alicebench.errors import Fault
from pytest_alicebench.plan import Plan
from pytest_alicebench.records import Key, Result, Trace
from pytest_alicebench.run.ahead import RunAhead
from pytest_alicebench.run.coordinator import Ending
from pytest_alicebench.run.schedule import INTERRUPT_GRACE_S
from pytest_alicebench.text import printable

ENDING = pytest.StashKey[Ending]()
ENDINGS_AHEAD = 20


class Worker:
    def __init__(self, ahead: RunAhead, plan: Plan) -> None:
        self.ahead, self.plan = ahead, plan
        self.coordinator, self.secrets = ahead.services.coordinator, ahead.services.secrets
        self.ours = {bench: our_fixtures(node) for bench, node in ahead.first_nodes.items()}
        for node, item in ahead.nodes.values():
            share_location(node, ahead.first_nodes[item.key.bench])
        self.keys = list(ahead.nodes)
        self.places = {key: place for place, key in enumerate(self.keys)}
        self.endings: dict[Key, Ending] = {}
        self.steady_environment()

    def ending(self, key: Key) -> Ending:
        """xdist deals items out in runs, so one call to the controller can serve the next ones too."""
        if key not in self.endings:
            after = self.places[key] + 1
            found = self.coordinator.endings(key, self.keys[after : after + ENDINGS_AHEAD])
            self.endings = {ending.result.key: ending for ending in found}
        return self.endings[key]

    def steady_environment(self) -> None:
        """pytest deletes PYTEST_CURRENT_TEST after each item, which breaks a thread that copies it."""
        update, patch = runner._update_current_test_var, pytest.MonkeyPatch()

        def unless_running_ahead(item: pytest.Item, when: Any) -> None:
            if when or not self.ahead.ready:
                update(item, when)

        patch.setattr(runner, "_update_current_test_var", unless_running_ahead)
        self.ahead.config.add_cleanup(patch.undo)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        """Our fixtures need no set-up, and pytest's search for them takes a tenth of a quick item's time."""
        if ours := item_of(item):
            values = OURS | {"case": ours.case, "request": item._request}
            item.funcargs.update({name: values[name] for name in self.ours[ours.key.bench]})

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not (item := item_of(pyfuncitem)):
            return None
        error = self.ahead.reach(item.key, pyfuncitem.funcargs)
        ending = pyfuncitem.stash[ENDING] = self.ending(item.key)
        if error and pyfuncitem.config.option.usepdb:
            raise error
        result = ending.result.without_text() if item.loaded.bench.private else ending.result
        if result.outcome == "not_run":
            pytest.skip(printable(result.reason or ""))
        if result.outcome == "unsolved" and self.plan.excuses(item.key):
            raise pytest.xfail.Exception(printable(result.reason or ""), pytrace=False)
        if result.outcome != "solved":
            detail = None if item.loaded.bench.private else ending.traceback
            pytest.fail(printable("\n\n".join(filter(None, [result.reason, detail]))), pytrace=False)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not (ours := item_of(item)):
            return report
        if report.sections:
            report.sections = self.secrets.mask(report.sections)
        if report.when == "call" and ENDING in item.stash:
            result = item.stash[ENDING].result
            del item.stash[ENDING]
            report.duration = result.duration_s
            report.alice_outcome = result.outcome  # type: ignore[attr-defined]
        elif not report.passed and (
            report.when == "setup" or (report.when == "call" and ours.key in self.ahead.inline)
        ):
            # A skip mark or a broken fixture kept the body from running.
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext.strip()
            reason = self.secrets.mask(reason.rpartition("\n")[2])
            result = Result.of(ours.key, "not_run" if report.skipped else "error", f"set-up: {reason}")
            self.coordinator.finish(Trace(result=result))
        elif report.when == "teardown":
            report.duration = 0  # It may have waited for other items.
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        # No body may run ahead while session fixtures go, or while another test's patches are in place.
        following = nextitem and item_of(nextitem)
        if not following or self.ahead.causes[following.key.bench]:
            self.ahead.drain()

    def pytest_keyboard_interrupt(self) -> None:
        if self.plan.items:
            with suppress(Fault, OSError):
                self.coordinator.stop("the run was interrupted")
                self.ahead.drain(INTERRUPT_GRACE_S if self.ahead.name != "main" else 0)
            self.ahead.abandon()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        with suppress(Fault, OSError):
            self.ahead.drain()
