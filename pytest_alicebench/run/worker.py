"""Runs the planned items. Bodies run ahead on threads, and pytest reports them one by one.

The coordinator hands each waiting item to whichever worker has room. So the worker that reports
an item need not be the one that ran it, and concurrency does not depend on `-n`.
"""

import math
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_alicebench import fixtures
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import Fault
from pytest_alicebench.judges.panel import choose_judges
from pytest_alicebench.records import Key, Result, Trace
from pytest_alicebench.report.text import printable
from pytest_alicebench.run.body import run_body
from pytest_alicebench.run.coordinator import Claim, Coordinator, Ending
from pytest_alicebench.run.items import Item
from pytest_alicebench.run.nodes import (
    argument_names,
    foreign_fixtures,
    item_of,
    our_fixtures,
    share_location,
)
from pytest_alicebench.run.plan import Plan
from pytest_alicebench.run.schedule import CORES, INTERRUPT_GRACE_S
from pytest_alicebench.run.trial import Services
from pytest_alicebench.secrets import Secrets

ENDING = pytest.StashKey[Ending]()
OURS = {
    "solver": fixtures.SolverFixture(),
    "sandbox": fixtures.SandboxFixture(),
    "judge": fixtures.JudgeFixture(),
}


class Worker:
    plan: Plan

    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        coordinator: Coordinator,
        planned: Sequence[tuple[pytest.Item, Item]],
    ) -> None:
        xdist: Mapping[str, Any] = getattr(config, "workerinput", {})
        self.name: str = xdist.get("workerid", "main")
        self.config = config
        self.settings = settings
        self.coordinator = coordinator
        self.planned = planned
        self.secrets = Secrets(settings)
        cores = threading.Semaphore(-(-CORES // xdist.get("workercount", 1)))
        judges = choose_judges(settings)
        self.services = Services(settings, coordinator, self.secrets, cores, judges)
        self.nodes: dict[Key, tuple[Any, Item]] = {item.key: (node, item) for node, item in planned}
        self.first_nodes = {item.key.bench: node for node, item in reversed(planned)}
        self.causes = {bench: self.inline_cause(node) for bench, node in self.first_nodes.items()}
        self.inline = {item.key for node, item in planned if self.must_wait(node, item, alone=not xdist)}
        # A conftest's set-up hook may skip a benchmark, so pytest must have reached it first.
        self.may_skip = any(
            hook.plugin_name.endswith("conftest.py")
            for hook in config.hook.pytest_runtest_setup.get_hookimpls()
        )
        self.ours = {bench: our_fixtures(node) for bench, node in self.first_nodes.items()}
        for node, item in planned:
            share_location(node, self.first_nodes[item.key.bench])
        self.ready: dict[str, dict[str, Any]] = {}
        self.threads: set[threading.Thread] = set()

    def inline_cause(self, node: pytest.Item) -> str | None:
        """Why this benchmark's bodies cannot run before pytest reaches them."""
        option = self.config.option
        if option.usepdb or option.trace:
            return "the debugger"
        if getattr(self.config, "workerinput", {}).get("alicebench_pinned"):
            return "--dist"
        narrow = [name for name, found in foreign_fixtures(node).items() if found.scope != "session"]
        narrow += [name for name in argument_names(node) if name == "request"]
        return f"the fixture `{narrow[0]}`, which is not session-scoped" if narrow else None

    def must_wait(self, node: pytest.Item, item: Item, *, alone: bool) -> bool:
        # With one at a time, a thread gains nothing and would lose pytest's output capture.
        bench, pace = item.loaded.bench, item.solver.identity.pace
        only_text = bench.format == "plain" and not (bench.judge_calls or "sandbox" in argument_names(node))
        serial = pace == "agent" or (pace == "local" and only_text)
        if alone and (self.settings.concurrency == 1 or (serial and not self.settings.concurrency)):
            return True
        return bool(self.causes[item.key.bench]) or any(
            mark.name in ("skip", "xfail") or (mark.name == "skipif" and (any(mark.args) or not mark.args))
            for mark in node.iter_markers()
        )

    def explain_inline(self) -> Iterator[str]:
        for bench, cause in self.causes.items():
            if cause:
                yield f"alicebench: {bench} runs one item at a time per worker, because of {cause}"

    def offer_ready_benches(self, reached: str) -> None:
        """Offer each benchmark whose session fixtures pytest has set up by now."""
        before = len(self.ready)
        for bench, node in self.first_nodes.items():
            if bench not in self.ready and not self.causes[bench] and (bench == reached or not self.may_skip):
                cached = {name: found.cached_result for name, found in foreign_fixtures(node).items()}
                if all(entry and entry[2] is None for entry in cached.values()):
                    self.ready[bench] = OURS | {name: entry[0] for name, entry in cached.items() if entry}
        if len(self.ready) > before:
            self.coordinator.offer(self.name, frozenset(self.ready))
            if not before:
                self.spawn(self.dispatch)

    def spawn(self, target: Any, *args: Any) -> None:
        def run() -> None:
            with suppress(Fault, OSError):  # The coordinator is gone or has stopped the run, and says why.
                target(*args)
            self.threads.discard(thread)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self.threads.add(thread)

    def dispatch(self) -> None:
        while claim := self.coordinator.take(self.name):
            self.spawn(self.run, claim, self.ready[claim.key.bench] | {"case": self.nodes[claim.key][1].case})

    def run(self, claim: Claim, values: Mapping[str, Any]) -> BaseException | None:
        node, item = self.nodes[claim.key]
        try:
            values = {**values, "solver": OURS["solver"]} if item.loaded.own_solver else values
            arguments = {name: values[name] for name in argument_names(node)}
            trace, error = run_body(item, claim, self.services, node.obj, arguments)
        except Exception as failure:
            reason = self.secrets.mask(f"the harness failed: {failure!r}")
            trace, error = Trace(result=Result.of(claim.key, "error", reason)), failure
        self.coordinator.finish(trace)
        return error

    def drain(self, grace: float = math.inf) -> None:
        """Take no more items, and let the running ones finish."""
        if self.ready:
            self.coordinator.offer(self.name, frozenset())
        deadline = time.monotonic() + grace
        while alive := [thread for thread in self.threads.copy() if thread.is_alive()]:
            if time.monotonic() > deadline:
                return
            alive[0].join(0.1)
        self.ready.clear()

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
        error = None
        if item.key not in self.inline:
            self.offer_ready_benches(item.key.bench)
        elif claim := self.coordinator.claim(self.name, item.key):
            error = self.run(claim, pyfuncitem.funcargs)
        ending = pyfuncitem.stash[ENDING] = self.coordinator.ending(item.key)
        if error and self.config.option.usepdb:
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
        report.sections = self.secrets.mask(report.sections)
        if report.when == "call" and ENDING in item.stash:
            result = item.stash[ENDING].result
            del item.stash[ENDING]
            report.duration = result.duration_s
            report.alice_outcome = result.outcome  # type: ignore[attr-defined]
        elif not report.passed and (
            report.when == "setup" or (report.when == "call" and ours.key in self.inline)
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
        if not following or self.causes[following.key.bench]:
            self.drain()

    def pytest_keyboard_interrupt(self) -> None:
        if self.planned:
            with suppress(Fault, OSError):
                self.coordinator.stop("the run was interrupted")
                self.drain(INTERRUPT_GRACE_S if self.name != "main" else 0)
            self.threads.clear()
            self.ready.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        with suppress(Fault, OSError):
            self.drain()
