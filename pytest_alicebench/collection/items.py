"""From a benchmark to its items: loading its data and crossing cases with solvers and seeds."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_alicebench.collection.benchmark import Benchmark, reader
from pytest_alicebench.config import Settings
from pytest_alicebench.data import datasets
from pytest_alicebench.plan import ALL_CASES, BenchPlan, CasePlan, Dataset
from pytest_alicebench.records import Case, Key, Record
from pytest_alicebench.solvers import Solver
from pytest_alicebench.tasks import Task
from pytest_alicebench.tasks.required import RequiredTask

PLACEHOLDER = Task(case=Case(id=ALL_CASES, prompt=""), digest="")


def relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def case_plan(task: Task) -> CasePlan:
    plan = CasePlan(digest=task.digest, weight=task.weight, labels=task.labels)
    if isinstance(task, RequiredTask):
        return plan.but(must_pass=not task.pass_rate, pass_rate=task.pass_rate)
    return plan


@dataclass
class Loaded:
    """A benchmark with its data, or with the reason why it cannot run."""

    bench: Benchmark
    data: Dataset
    tier: str
    options: Record = field(default_factory=Record)
    tasks: Sequence[Task] = (PLACEHOLDER,)
    # Its items are `not_run` for this reason.
    lacking: str | None = None
    # Its items leave the plan, and the header says why, unless the reason is empty.
    left_out: str | None = None
    # A conftest's `solver` is passed over, as `selfcheck` and `regrade` need.
    own_solver: bool = False

    def load(self, path: Path, settings: Settings) -> None:
        bench = self.bench
        self.options = bench.options(settings)
        self.tasks = bench.read(path, self.options)
        sha256 = datasets.digest_of(self.tasks)
        self.data = self.data.but(sha256=sha256)
        if bench.name in settings.data:
            self.data = self.data.but(source=f"file:{relative(path, settings.root)}")
        if bench.dataset:
            pinned = datasets.is_pinned(bench.dataset, sha256, downloaded=bench.name not in settings.data)
            self.data = self.data.but(
                pinned=pinned, version=datasets.pin(bench.dataset).version if pinned else None
            )
        if select := getattr(reader(bench.format), "select", None):
            self.tasks = select(self.tasks, self.options)

    def plan(self, tasks: Iterable[Task], settings: Settings) -> BenchPlan:
        bench = self.bench
        return BenchPlan(
            **bench.model_dump(include={"name", "axis", "rung", "private", "format"}),
            tier=self.tier,
            weight=settings.weights.get(bench.name, bench.weight),
            file=relative(bench.file, settings.root),
            file_sha256=hashlib.sha256(bench.file.read_bytes()).hexdigest(),
            data=self.data,
            options=self.options.model_dump(mode="json"),
            cases={task.case.id: case_plan(task) for task in tasks},
        )


@dataclass(slots=True)
class Item:
    """One (benchmark, case, solver, seed): the parameter of one pytest item."""

    loaded: Loaded
    task: Task
    solver: Solver
    seed: int
    key: Key = field(init=False)

    def __post_init__(self) -> None:
        self.key = Key(self.loaded.bench.name, self.task.case.id, self.solver.identity.name, self.seed)

    @property
    def case(self) -> Case:
        return self.task.case.but(bench=self.loaded.bench.name, seed=self.seed)

    def __repr__(self) -> str:
        # pytest shows parameters in tracebacks, and the task is hidden.
        return repr(self.key)


def cross(
    loaded: Loaded, tasks: Sequence[Task], solvers: Sequence[Solver], marked_seeds: int, settings: Settings
) -> Iterator[tuple[Item, str]]:
    """Each item with its pytest id, which names the solver and the seed only when there are several."""
    ids = {task.case.id for task in tasks}
    counts = [settings.seeds or solver.seeds(loaded.bench.name, ids) or marked_seeds for solver in solvers]
    for task in tasks:
        for solver, count in zip(solvers, counts, strict=True):
            seeds = 1 if task is PLACEHOLDER else solver.seeds_of(loaded.bench.name, task, count)
            name = task.case.id + (f"-{solver.identity.name}" if len(solvers) > 1 else "")
            for seed in range(seeds):
                yield Item(loaded, task, solver, seed), name + (f"-seed{seed}" if seeds > 1 else "")
