"""Decides which item may start, and where. It holds no lock: the coordinator does."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection

from pytest_alicebench.plan import Proposal
from pytest_alicebench.provenance import CORES
from pytest_alicebench.records import Key

INTERRUPT_GRACE_S = 2
FIRST_WINDOW, WIDEST_WINDOW = 16, 128


class Window:
    """How many attempts a provider bears: doubled each round until it complains, then halved and probed."""

    def __init__(self, size: int, widest: int) -> None:
        self.size = float(size)
        self.widest = widest
        self.shrunk_at: float | None = None

    def grow(self) -> None:
        self.size = min(self.widest, self.size + (1 if self.shrunk_at is None else 1 / self.size))

    def shrink(self, in_flight: int) -> None:
        # Calls that were sent together complain together, which is one signal.
        if self.shrunk_at is None or time.monotonic() - self.shrunk_at > 1:
            self.size = max(1, min(self.size, in_flight) / 2)
            self.shrunk_at = time.monotonic()


class Schedule:
    def __init__(self, proposal: Proposal, concurrency: int | None, workers: int) -> None:
        self.concurrency = concurrency
        self.workers = workers
        self.pace = {name: solver.pace for name, solver in proposal.plan.solvers.items()}
        self.sandboxed = proposal.sandboxed
        self.alone = proposal.alone
        # Even a local solver's item waits for a model, if that is what judges it.
        self.judged = {line.bench for line in proposal.estimates if line.payer not in self.pace}
        widest = concurrency or max(WIDEST_WINDOW, workers)
        self.windows = {
            name: Window(
                FIRST_WINDOW
                if (pace == "api" or (pace == "local" and self.judged)) and not concurrency
                else widest,
                widest,
            )
            for name, pace in self.pace.items()
        }
        self.order = {key: index for index, key in enumerate(proposal.plan.items)}
        self.queues: dict[tuple[str, str], deque[Key]] = defaultdict(deque)
        for key, index in self.order.items():
            if index not in proposal.inline:
                self.queues[key.bench, key.solver].append(key)
        self.running: dict[Key, str] = {}
        self.load: Counter[tuple[str, str | None]] = Counter()
        # Items that were running when their worker died. Each runs again alone, to find the cause.
        self.suspects: set[Key] = set()

    def has_room(self, key: Key, worker: str) -> bool:
        if self.suspects:
            beside = [other for other, where in self.running.items() if where == worker]
            if beside and not self.suspects.isdisjoint([key, *beside]):
                return False
        load, pace = self.load[key.solver, None], self.pace[key.solver]
        if self.alone and pace == "agent":
            # Two solvers may be the same service under different names.
            beside = [other for other in self.running if self.pace[other.solver] == "agent"]
            if beside and not self.alone.isdisjoint([key, *beside]):
                return False
        if load >= int(self.windows[key.solver].size):
            return False
        if self.concurrency:
            return len(self.running) < self.concurrency
        if pace == "agent":
            return self.load[key.solver, worker] == 0
        most = max(CORES, self.workers)
        if pace == "api" or key.bench in self.judged:
            # Such an attempt holds a sandbox, but mostly waits for its model.
            return key.bench not in self.sandboxed or load < 2 * most
        return load < most and self.load[key.solver, worker] < math.ceil(most / self.workers)

    def slow_down(self, solver: str) -> None:
        self.windows[solver].shrink(self.load[solver, None])

    def next_for(self, worker: str, benches: Collection[str], done: Collection[Key]) -> Key | None:
        """The earliest waiting item of these benchmarks that this worker has room for."""
        heads = []
        for (bench, _), queue in self.queues.items():
            while queue and (queue[0] in done or queue[0] in self.running):
                queue.popleft()
            if queue and bench in benches and self.has_room(queue[0], worker):
                heads.append(queue[0])
        return min(heads, key=self.order.__getitem__, default=None)

    def start(self, key: Key, worker: str) -> None:
        self.running[key] = worker
        self.load.update([(key.solver, worker), (key.solver, None)])

    def end(self, key: Key, graded: bool = False) -> None:
        if graded:
            self.windows[key.solver].grow()
        self.suspects.discard(key)
        if worker := self.running.pop(key, None):
            self.load.subtract([(key.solver, worker), (key.solver, None)])

    def retry(self, key: Key) -> None:
        self.end(key)
        self.suspects.add(key)
        self.queues[key.bench, key.solver].appendleft(key)
