"""Collection: `bench` markers become items, and the selected items become the plan."""

import gc
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import groupby
from typing import Any

import pytest

from pytest_alicebench import config as configuration
from pytest_alicebench import options, sandboxes
from pytest_alicebench.collection.benchmark import Benchmark
from pytest_alicebench.collection.items import PLACEHOLDER, Item, Loaded, cross
from pytest_alicebench.collection.nodes import item_of, stand_in
from pytest_alicebench.collection.selection import Selection
from pytest_alicebench.data import datasets
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.names import MARKERS, TIERS
from pytest_alicebench.plan import Dataset
from pytest_alicebench.run import link, shards
from pytest_alicebench.run.ahead import RunAhead
from pytest_alicebench.run.proposal import propose
from pytest_alicebench.run.worker import Worker
from pytest_alicebench.solvers import FREE, Identity, Options, Solver
from pytest_alicebench.solvers.choice import choose
from pytest_alicebench.tasks import Task
from pytest_alicebench.tasks.required import RequiredTask

NESTED = (TIERS, TIERS[1:], TIERS[2:])


class Collector:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        # Where each benchmark is defined.
        self.benches: dict[str, str] = {}
        self.problem: str | None = None
        # Ordinary tests must run without the agent's token, so this counts only if a benchmark is selected.
        self.unusable_solver: str | None = None

    @cached_property
    def settings(self) -> configuration.Settings:
        settings = configuration.load(self.config.rootpath, options.overrides(self.config))
        sandboxes.concealed.extend(filter(None, [settings.root, settings.out, *settings.data.values()]))
        return settings

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.config)

    @cached_property
    def coordinator(self) -> "link.Coordinator":
        coordinator = link.connect(self.config)
        sandboxes.listeners.append(coordinator.announce)
        return coordinator

    @cached_property
    def unbuilt(self) -> list[Solver]:
        """The solvers by name alone, which is enough for items that will not run."""
        specs = dict.fromkeys(self.settings.solver or ["reference"])
        return [Solver(Identity(name=spec, kind="unbuilt", pace="local")) for spec in specs]

    @cached_property
    def solvers(self) -> list[Solver]:
        try:
            with self.uncaptured():  # One that has to wait for its agent says so.
                return [choose(solver.identity.name, self.settings) for solver in self.unbuilt]
        except BadInput as error:
            if "typed_solver" in self.settings.flags:
                raise
            self.unusable_solver = str(error)
            return self.unbuilt

    def parametrize(self, metafunc: pytest.Metafunc, mark: pytest.Mark) -> None:
        try:
            bench = Benchmark.declared(metafunc.function, mark, metafunc.definition.path)
            here = f"{bench.file}::{metafunc.definition.getmodpath()}"
            if (other := self.benches.setdefault(bench.name, here)) != here:
                raise BadInput(f"{here} and {other} both define {bench.name}; rename one")
            parameters = list(self.parameters(bench, metafunc.definition))
        except (BadInput, pytest.UsageError) as error:
            # Raised here, it would be a collection error with a traceback, once per worker.
            self.problem = self.problem or str(error)
        else:
            metafunc.parametrize("case", parameters, indirect=True)

    def parameters(self, bench: Benchmark, definition: pytest.Function) -> Iterator[Any]:
        for name in bench.markers - MARKERS.keys():
            self.config.addinivalue_line("markers", f"{name}: a benchmark")
        markers = bench.markers | {mark.name for mark in definition.iter_markers()}
        marks = {tiers: [getattr(pytest.mark, name) for name in (*bench.markers, *tiers)] for tiers in NESTED}
        wanted = {tiers for tiers in NESTED if self.selection.may_select(bench, markers, tiers)}
        if kind := stand_in(definition):
            bench = bench.but(needs=tuple(need for need in bench.needs if need != "agent"))
        loaded = Loaded(bench, Dataset(source=bench.source), self.selection.tier(markers))
        if wanted:
            self.load(loaded)
        else:
            loaded.left_out = ""
        tiers = {task.case.id: of for task, of in zip(loaded.tasks, bench.tiers(loaded.tasks), strict=True)}
        tasks = [task for task in loaded.tasks if task is PLACEHOLDER or tiers[task.case.id] in wanted]
        solvers = self.solvers if wanted else self.unbuilt
        if bench.experiment and self.selection.names(bench):
            from pytest_alicebench.collection import experiment

            solvers = list(experiment.arms(solvers, self.settings))
        loaded.own_solver = any(solver.identity.kind in ("wrong", "stored") for solver in solvers)
        if kind and not loaded.own_solver:
            price = self.settings.price if kind == "fixture" else FREE  # A body's own calls pass us by.
            solvers = [Solver(Options(kind=kind, price=price).identity(kind))]
        items: list[tuple[Item, str]] = []
        for once, alike in groupby(tasks, runs_once):
            settings = self.settings.but(seeds=1) if once else self.settings
            items += cross(loaded, list(alike), solvers, marked_seeds(definition), settings)
        if not items:
            # pytest would make a skipped item of an empty parameter list.
            loaded.left_out = ""
            items = [(Item(loaded, PLACEHOLDER, solvers[0], 0), PLACEHOLDER.case.id)]
        for item, name in items:
            of = max(wanted or NESTED, key=len) if item.task is PLACEHOLDER else tiers[item.task.case.id]
            yield pytest.param(item, id=name, marks=marks[of])

    def load(self, loaded: Loaded) -> None:
        """Read the benchmark's data if it joins the plan. The controller decides, so that workers agree."""
        bench, settings = loaded.bench, self.settings
        named = self.selection.names(bench) or bench.name in (*settings.enable, *settings.data)
        if bench.dataset and not named:
            loaded.left_out = "public data: name it in -m"
            return
        loaded.lacking = next(filter(None, map(self.coordinator.missing, bench.needs)), None)
        updating = "update" in settings.flags
        if loaded.lacking and not (named or settings.gated or (updating and "agent" in bench.needs)):
            loaded.left_out = loaded.lacking
        elif not bench.dataset or bench.name in settings.data:
            loaded.load(bench.locate(settings), settings)
        elif not loaded.lacking:
            try:
                with self.uncaptured():
                    self.coordinator.download(bench.dataset)
                loaded.load(datasets.fetch(bench.dataset), settings)
            except NotRun as error:
                loaded.lacking = str(error)

    def uncaptured(self) -> AbstractContextManager[None]:
        capture: Any = self.config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        if self.problem:
            raise pytest.UsageError(self.problem)
        yield
        # Only now is it known which of the benchmarks that cannot run were selected at all.
        ours = [(node, item) for node in items if (item := item_of(node))]
        dropped = {node: item.loaded for node, item in ours if item.loaded.left_out is not None}
        items[:] = [node for node in items if node not in dropped]
        planned = [(node, item) for node, item in ours if node not in dropped]
        if planned and self.unusable_solver:
            raise pytest.UsageError(self.unusable_solver)
        try:
            ahead = RunAhead(self.config, self.settings, self.coordinator, planned)
            header = [*self.header(planned, dropped.values()), *ahead.explain_inline()]
            proposal = propose(ahead, self.benches.keys(), header)
            plan = proposal.plan.but(gates=self.coordinator.begin(ahead.name, proposal))
            if self.settings.shard:
                others = set(proposal.node_ids) - set(shards.narrow(proposal, *self.settings.shard).node_ids)
                items[:] = [node for node in items if node.nodeid not in others]
            if "plan" in self.settings.flags:
                items.clear()
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        self.config.pluginmanager.register(Worker(ahead, plan), "alicebench-worker")
        gc.freeze()  # pytest ends with full collections, and no test has made garbage yet.

    def header(self, planned: list[tuple[pytest.Item, Item]], dropped: Iterable[Loaded]) -> Iterator[str]:
        if planned:
            running = {item.loaded.bench.name: item.loaded for _, item in planned}.values()
            tier = f"tier {max((loaded.tier for loaded in running), key=TIERS.index)}"
            if all(self.selection.names_a_case(loaded.bench) for loaded in running):
                tier = "the named cases"
            elif self.selection.tier_implied and any(loaded.bench.tiered for loaded in running):
                tier += " (implied: add `small` or `full` to -m for more)"
            solvers = dict.fromkeys(item.solver.identity.label for _, item in planned)
            yield f"alicebench: {len(planned)} items, {tier}, solver {', '.join(solvers)}"
        reasons: dict[str, dict[str, None]] = {}
        for loaded in dropped:
            if loaded.left_out:
                reasons.setdefault(loaded.left_out, {})[loaded.bench.name] = None
        if reasons:
            yield "alicebench left out: " + "; ".join(
                f"{', '.join(names)} ({why})" for why, names in reasons.items()
            )


def runs_once(task: Task) -> bool:
    return isinstance(task, RequiredTask) and not task.pass_rate


def marked_seeds(definition: pytest.Function) -> int:
    match mark.args if (mark := definition.get_closest_marker("seeds")) else (1,):
        case (int(count),) if count > 0:
            return count
    raise BadInput(f"{definition.nodeid}: the seeds marker takes one positive number, as in seeds(3)")
