"""Runs the bodies of a worker's items: ahead of pytest and on threads, or else when pytest reaches them."""

import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_alicebench.collection.items import Item
from pytest_alicebench.collection.nodes import OURS, argument_names, foreign_fixtures
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import Fault
from pytest_alicebench.judges.panel import choose_judges
from pytest_alicebench.provenance import CORES
from pytest_alicebench.records import Key, Result, Trace
from pytest_alicebench.run.body import run_body
from pytest_alicebench.run.coordinator import Claim, Coordinator
from pytest_alicebench.run.trial import Services
from pytest_alicebench.secrets import Secrets

# Threads that wait for an item. A spare one saves starting a thread for each.
MOST_WAITING = 2


class RunAhead:
    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        coordinator: Coordinator,
        planned: Sequence[tuple[pytest.Item, Item]],
    ) -> None:
        xdist: Mapping[str, Any] = getattr(config, "workerinput", {})
        self.name: str = xdist.get("workerid", "main")
        self.config, self.coordinator, self.planned = config, coordinator, planned
        cores = threading.Semaphore(math.ceil(CORES / xdist.get("workercount", 1)))
        judges = choose_judges(settings) if planned else []
        self.services = Services(settings, coordinator, Secrets(settings), cores, judges)
        self.nodes: dict[Key, tuple[Any, Item]] = {item.key: (node, item) for node, item in planned}
        self.first_nodes = {item.key.bench: node for node, item in reversed(planned)}
        self.causes = {bench: self.inline_cause(node) for bench, node in self.first_nodes.items()}
        self.inline = {item.key for node, item in planned if self.must_wait(node, item, alone=not xdist)}
        # A conftest's set-up hook may skip a benchmark, so pytest must have reached it first.
        self.may_skip = any(
            hook.plugin_name.endswith("conftest.py")
            for hook in config.hook.pytest_runtest_setup.get_hookimpls()
        )
        # The fixtures' values, for each benchmark that may run ahead now.
        self.ready: dict[str, dict[str, Any]] = {}
        self.threads: set[threading.Thread] = set()
        self.waiting: set[threading.Thread] = set()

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
        concurrency = self.services.settings.concurrency
        if alone and (concurrency == 1 or (serial and not concurrency)):
            return True
        return bool(self.causes[item.key.bench]) or any(
            mark.name in ("skip", "xfail") or (mark.name == "skipif" and (any(mark.args) or not mark.args))
            for mark in node.iter_markers()
        )

    def explain_inline(self) -> Iterator[str]:
        for bench, cause in self.causes.items():
            if cause:
                yield f"alicebench: {bench} runs one item at a time per worker, because of {cause}"

    def reach(self, key: Key, values: Mapping[str, Any]) -> BaseException | None:
        """pytest has come to this item. If its body runs here and now, return what that raised."""
        if key not in self.inline:
            self.offer_ready_benches(key.bench)
        elif claim := self.coordinator.claim(self.name, key):
            trace, error = self.run(claim, values)
            self.coordinator.finish(trace)
            return error
        return None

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
                self.spawn()

    def spawn(self) -> None:
        thread = threading.Thread(target=self.work, daemon=True)
        thread.start()
        self.threads.add(thread)

    def work(self) -> None:
        """Run one item after another. Whoever takes one sees to it that a thread waits for the next."""
        me = threading.current_thread()
        with suppress(Fault, OSError):  # The coordinator is gone or has stopped the run, and says why.
            while len(self.waiting) < MOST_WAITING:
                self.waiting.add(me)
                try:
                    claim = self.coordinator.take(self.name)
                finally:
                    self.waiting.discard(me)
                if not claim:
                    break
                if not self.waiting:
                    self.spawn()
                while claim:
                    values = self.ready[claim.key.bench] | {"case": self.nodes[claim.key][1].case}
                    claim = self.coordinator.exchange(self.name, self.run(claim, values)[0])
        self.threads.discard(me)

    def run(self, claim: Claim, values: Mapping[str, Any]) -> tuple[Trace, BaseException | None]:
        node, item = self.nodes[claim.key]
        try:
            values = {**values, "solver": OURS["solver"]} if item.loaded.own_solver else values
            arguments = {name: values[name] for name in argument_names(node)}
            return run_body(item, claim, self.services, node.obj, arguments)
        except Exception as failure:
            reason = self.services.secrets.mask(f"the harness failed: {failure!r}")
            return Trace(result=Result.of(claim.key, "error", reason)), failure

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

    def abandon(self) -> None:
        self.threads.clear()
        self.ready.clear()
