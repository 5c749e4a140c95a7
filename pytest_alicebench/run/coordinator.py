"""The one place that knows which items are waiting, running and finished.

It lives on the controller. Workers call it through `link`, from many threads at once.
"""

import base64
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from pytest_alicebench.collection import needs
from pytest_alicebench.config import Settings
from pytest_alicebench.data import datasets
from pytest_alicebench.errors import BadInput, Fault, NotRun
from pytest_alicebench.money.purse import Charge, Purse
from pytest_alicebench.plan import Gates, Plan, Proposal
from pytest_alicebench.records import Attempt, Data, Key, Record, Result, Trace
from pytest_alicebench.run.monitor import Monitor
from pytest_alicebench.run.schedule import Schedule

if TYPE_CHECKING:
    from pytest_alicebench.run.folder import RunFolder

# pytest reports in bursts this far apart, since switching to it after each quick item slows both.
REPORTING_LAG_S = 0.1


class Claim(Record):
    """The sole right to run an item, with the attempts that were already made for it."""

    key: Key
    attempts: tuple[Attempt, ...] = ()


class Ending(Record):
    """What pytest needs to report an item."""

    result: Result
    traceback: str | None = None


def contents(plan: Plan) -> dict[str, object]:
    return {name: (bench.data.sha256, bench.file_sha256) for name, bench in plan.benches.items()}


class Coordinator:
    folder: "RunFolder"
    schedule: Schedule
    purse: Purse

    def __init__(self, settings: Settings, *, workers: int, max_failures: int, listing: bool) -> None:
        self.settings = settings
        self.workers = workers
        self.failures_left = max_failures or float("inf")
        self.listing = listing
        self.notices: list[str] = []
        self.activity = ""
        # Keeps the charges of a resumed run apart from the earlier ones.
        self.sitting = secrets.token_hex(4)
        self.changed = Monitor()
        self.proposal: Proposal | None = None
        self.stopped: str | None = None
        self.benches_ready: dict[str, frozenset[str]] = {}
        self.downloads: dict[str, NotRun | None] = {}
        self.lacks = cache(lambda need: needs.missing(need, settings))

    def missing(self, need: str) -> str | None:
        with self.changed:
            return self.lacks(need)

    def download(self, dataset: str) -> None:
        with self.changed:
            if dataset not in self.downloads:
                try:
                    datasets.fetch(dataset)
                    self.downloads[dataset] = None
                except NotRun as error:
                    self.downloads[dataset] = error
        if failure := self.downloads[dataset]:
            raise NotRun(str(failure))

    def begin(self, worker: str, proposal: Proposal) -> Gates:
        """Accept the first worker's plan, and hold the others to it."""
        from pytest_alicebench.run import admission  # Workers import this module too, and need none of that.

        with self.changed:
            if self.proposal is None:
                proposal = admission.amend(proposal, self.settings, listing=self.listing)
                if proposal.plan.items and not (self.listing or "plan" in self.settings.flags):
                    self.schedule = Schedule(proposal, self.settings.concurrency, self.workers)
                    self.notices, self.purse, self.folder = admission.open_run(proposal, self.settings)
                self.proposal = proposal
            elif contents(proposal.plan) != contents(self.proposal.plan):
                raise BadInput(
                    f"worker {worker} read other benchmarks or data than the first; make them equal"
                )
            return self.proposal.plan.gates

    def offer(self, worker: str, benches: frozenset[str]) -> None:
        """Say which benchmarks the worker can run ahead. An empty set means that it takes no more."""
        with self.changed:
            self.benches_ready[worker] = benches
            self.changed.notify_all()

    def take(self, worker: str) -> Claim | None:
        """Wait for an item to run ahead. None means that no more will come."""
        with self.changed:
            self.changed.wait_for(lambda: not self._on_offer(worker) or self._next_for(worker))
            return self._start(self._next_for(worker), worker)

    def exchange(self, worker: str, trace: Trace) -> Claim | None:
        """Finish an item and take the next, if there is one now. Nobody is woken for it."""
        with self.changed:
            try:
                self._record(trace)
                return self._start(self._next_for(worker), worker)
            finally:
                self.changed.notify_all()

    def claim(self, worker: str, key: Key) -> Claim | None:
        """Wait for room to run this very item. A second claim gets None, once the first has ended."""

        def may_start() -> bool:
            return key not in self.schedule.running and self.schedule.has_room(key, worker)

        with self.changed:
            self.changed.wait_for(lambda: self._ended(key) or may_start())
            return None if self._ended(key) else self._start(key, worker)

    def endings(self, key: Key, following: list[Key]) -> list[Ending]:
        """Wait for the item's result, whoever runs it. The following ones come too, if they are ready."""
        with self.changed:
            if not self._ended(key):
                self.changed.wait_for(lambda: self._ended(key))
                self.changed.wait_for(lambda: not self.schedule.running, REPORTING_LAG_S)
            ready = [key, *takewhile(self.folder.results.__contains__, following)]
        return list(map(self._ending, ready))

    def store(self, key: Key, turn: int, attempt: Attempt) -> None:
        with self._writing():
            self.folder.add_attempt(key, turn, attempt)

    def reserve(self, charge: Charge) -> int:
        ticket, reserved = self.purse.reserve(charge)
        with self._writing():
            self.folder.add_charge(f"{self.sitting}-{ticket}", reserved)
        return ticket

    def settle(self, ticket: int, cost: float | None, lost: bool) -> None:
        if charge := self.purse.settle(ticket, cost, lost):
            with self._writing():
                self.folder.add_charge(f"{self.sitting}-{ticket}", charge)

    def announce(self, activity: str) -> None:
        """Something slow, such as an image pull, for the next progress line."""
        self.activity = activity

    def slow_down(self, solver: str) -> None:
        """A provider said that calls for this solver's items come too fast."""
        with self.changed:
            self.schedule.slow_down(solver)

    def attach(self, bench: str, name: str, encoded: str) -> str:
        with self._writing():
            return self.folder.add_artifact(bench, name, base64.b64decode(encoded))

    def attest(self, sandbox: Data) -> None:
        with self._writing():
            self.folder.add_sandbox(sandbox)

    def finish(self, trace: Trace) -> None:
        with self.changed:
            try:
                self._record(trace)
            finally:
                self.changed.notify_all()

    def stop(self, reason: str) -> None:
        """Start nothing more. What is running may finish."""
        with self.changed:
            self.stopped = self.stopped or reason
            self.purse.stop(reason)
            self.changed.notify_all()

    def lose(self, worker: str, *, host_gone: bool) -> bool:
        """A worker died. Blame its only item, or else retry each alone. True if it had any."""
        with self.changed:
            self.benches_ready.pop(worker, None)
            held = [key for key, where in self.schedule.running.items() if where == worker]
            self.purse.abandon(held)
            if len(held) == 1 and not host_gone:
                self.finish(
                    Trace(result=Result.of(held[0], "error", f"worker {worker} crashed running this item"))
                )
            else:
                for key in reversed(held):
                    self.schedule.retry(key)
            self.changed.notify_all()
            return bool(held)

    def unfinished(self, key: Key) -> Result:
        return self.folder.costed(Result.of(key, "not_run", f"{self.stopped}; continue with --alice-resume"))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """What cannot be recorded must not be paid for, so a full disk stops the run."""
        try:
            yield
        except OSError as error:
            self.stop(f"the run's folder cannot be written ({error})")
            raise Fault(self.stopped) from None

    def _record(self, trace: Trace) -> None:
        """An item's first result stands."""
        key = trace.result.key
        try:
            if key not in self.folder.results:
                with self._writing():
                    self.folder.add_trace(trace)
                self._count_failure(trace.result)
        finally:
            self.schedule.end(key, trace.result.graded)

    def _on_offer(self, worker: str) -> frozenset[str]:
        return frozenset() if self.stopped else self.benches_ready.get(worker, frozenset())

    def _next_for(self, worker: str) -> Key | None:
        return self.schedule.next_for(worker, self._on_offer(worker), self.folder.results)

    def _start(self, key: Key | None, worker: str) -> Claim | None:
        if not key:
            return None
        with self._writing():
            self.folder.journal.append("claim", key=key, worker=worker)
        self.schedule.start(key, worker)
        return Claim(key=key, attempts=self.folder.attempts(key))

    def _ending(self, key: Key) -> Ending:
        result = self.folder.results.get(key) or self.unfinished(key)
        if result.outcome != "error" or key not in self.folder.trace_places:
            return Ending(result=result)
        trace = self.folder.journal.event_at(self.folder.trace_places[key])["trace"]
        return Ending(result=result, traceback=trace["traceback"])

    def _ended(self, key: Key) -> bool:
        return key in self.folder.results or bool(self.stopped and key not in self.schedule.running)

    def _count_failure(self, result: Result) -> None:
        # pytest counts failures only as it reports them, by when the run-ahead has spent more.
        if result.outcome == "error" or (
            result.outcome == "unsolved" and not self.folder.plan.excuses(result.key)
        ):
            self.failures_left -= 1
            if self.failures_left <= 0:
                self.stop("pytest stopped at a failure")
