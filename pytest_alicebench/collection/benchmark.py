"""What a `bench` marker declares, and the tasks that it stands for."""

import hashlib
import inspect
import runpy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from pydantic import Field

from pytest_alicebench.config import Names, Settings, validate
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped
from pytest_alicebench.names import TIERS, Axis, Rung
from pytest_alicebench.records import Record
from pytest_alicebench.registry import find
from pytest_alicebench.tasks import Task

# As markers, these would change which items run, or how.
TAKEN = {*TIERS, "skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"}


def reader(format: str) -> ModuleType:
    return import_module(find("tasks", format, "read").__module__)


class Benchmark(Record):
    name: str
    file: Path
    description: str
    source: str
    axis: Axis
    format: str = "plain"
    group: str | None = None
    rung: Rung | None = None
    needs: Names = ()
    tiny: int | None = Field(default=None, gt=0)
    small: int | None = Field(default=None, gt=0)
    private: bool = False
    # A benchmark with no weight is reported, but stands apart from its axis's score.
    weight: float = Field(default=1, ge=0)
    # When it is named, each agent also runs as a twin that is told the tasks' `context`.
    experiment: bool = False
    # Judge-model calls per item, for the estimate.
    judge_calls: int = Field(default=0, ge=0)

    @classmethod
    def declared(cls, function: Callable[..., Any], mark: pytest.Mark, file: Path) -> "Benchmark":
        where = f"{file}, the bench marker of {function.__name__}"
        if len(mark.args) != 1:
            raise BadInput(f'{where}: give one source, as in bench("cases.jsonl", axis="agentic")')
        if inspect.iscoroutinefunction(function) or "case" not in inspect.signature(function).parameters:
            raise BadInput(f"{where}: a benchmark is a plain `def` that takes the `case` fixture")
        known = {
            "name": function.__name__.removeprefix("test_"),
            "file": file,
            "description": (function.__doc__ or "").strip().partition("\n")[0],
            "source": str(mark.args[0]),
        }
        asks_a_model = "rubric" in inspect.unwrap(function).__code__.co_names or "judge" in mark.kwargs.get(
            "needs", ()
        )
        return validate(cls, {"judge_calls": int(asks_a_model), **mark.kwargs, **known}, where)

    @property
    def dataset(self) -> str | None:
        """The name of the public dataset that this benchmark reads."""
        return self.source.removeprefix("public:") if self.source.startswith("public:") else None

    @property
    def markers(self) -> set[str]:
        own = {name for name in (self.name, self.group) if name and not name.startswith("_")}
        return own - TAKEN | {self.axis}

    @property
    def tiered(self) -> bool:
        return bool(self.tiny or self.small)

    def local_path(self) -> Path:
        if self.source.startswith("shipped:"):
            return shipped("fixtures", self.source.removeprefix("shipped:"))
        return self.file.parent / self.source

    def locate(self, settings: Settings) -> Path:
        """Where the data is. A reader may know of a copy that the project has made its own."""
        own = getattr(reader(self.format), "locate", None)
        return settings.data.get(self.name) or (own(self, settings) if own else self.local_path())

    def options(self, settings: Settings) -> Record:
        """This benchmark's `[tool.alicebench.benches.NAME]` table, as its reader's `Options`."""
        model = getattr(reader(self.format), "Options", Record)
        return validate(model, settings.benches.get(self.name, {}), f"[tool.alicebench.benches.{self.name}]")

    def read(self, path: Path, options: Record) -> list[Task]:
        if not path.exists():
            raise BadInput(f"{path} does not exist; check the data path of the benchmark {self.name}")
        read = find("tasks", self.format, "read")
        tasks = list(read(path) if type(options) is Record else read(path, options))
        if not tasks:
            raise BadInput(f"{path} holds no case; add one, or check the data path of {self.name}")
        [(commonest, count)] = Counter(task.case.id for task in tasks).most_common(1)
        if count > 1:
            raise BadInput(f"{path} holds the id {commonest!r} {count} times; give each case its own")
        return tasks

    def tiers(self, tasks: Sequence[Task]) -> Iterator[tuple[str, ...]]:
        """Each task's tiers. Ranking by a hash of the id is the same everywhere, in any file order."""
        if not self.tiered:
            return (TIERS for _ in tasks)
        tiny = self.tiny or min(3, self.small or 3)
        small = max(tiny, self.small or 20)
        ranked = sorted((task.case.id for task in tasks), key=lambda id: hashlib.sha256(id.encode()).digest())
        first = dict.fromkeys(ranked[tiny:small], 1) | dict.fromkeys(ranked[:tiny], 0)
        return (TIERS[first.get(task.case.id, 2) :] for task in tasks)


def shipped_benchmarks() -> list[Benchmark]:
    return [
        Benchmark.declared(function, mark, file)
        for file in sorted(shipped("benches").glob("*/test_*.py"))
        for function in runpy.run_path(str(file)).values()
        for mark in getattr(function, "pytestmark", ())
        if mark.name == "bench"
    ]
