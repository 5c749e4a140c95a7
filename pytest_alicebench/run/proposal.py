"""Describes a worker's selected items as the plan."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from pytest_alicebench.agents.options import changed_time
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.judges.panel import self_judging
from pytest_alicebench.names import AXES, MARKERS
from pytest_alicebench.records import digest, grouped, plain, total
from pytest_alicebench.run.benchmark import Benchmark, reader
from pytest_alicebench.run.economy import Estimate
from pytest_alicebench.run.items import Item
from pytest_alicebench.run.needs.agent import REMEDY
from pytest_alicebench.run.plan import BenchPlan, Plan, Proposal
from pytest_alicebench.run.worker import Worker
from pytest_alicebench.solvers import Identity
from pytest_alicebench.tasks.required import RequiredTask

# These say how a run is carried out, not what it measures.
INCIDENTAL = {
    "root",
    "out",
    "flags",
    "concurrency",
    "budget",
    "daily_limit_usd",
    "price",
    "data",
    "cache",
    "shard",
}
# The baseline is attested by its fingerprint, and its path differs between machines.
INCIDENTAL |= {"baseline", "baseline_key", "trusted_keys"}
# A judge reads the case, the attempt and a rubric.
JUDGED_BYTES = 20_000


def propose(worker: Worker, collected: Collection[str], header: Sequence[str]) -> Proposal:
    settings = worker.settings
    check_names(settings, collected)
    keys = [item.key for _, item in worker.planned]
    for key, count in Counter(keys).most_common(1):
        if count > 1:
            raise BadInput(
                f"{key.bench} has {count} items for one case and seed; do not parametrize it further"
            )
    by_bench: dict[str, list[Item]] = defaultdict(list)
    for _, item in worker.planned:
        by_bench[item.key.bench].append(item)
    solvers = {item.key.solver: item.solver for _, item in worker.planned}
    config = settings.model_dump(exclude=INCIDENTAL, exclude_defaults=True)
    # Recorded replies were never checked, so a run that checks them must not resume one that recorded.
    config |= {"update": True} if "update" in settings.flags else {}
    limits = settings.limits.model_dump(exclude_unset=True)
    for _, item in worker.planned:
        limits |= changed_time(item.solver, item.task)
    plan = Plan(
        benches={name: bench_plan(items, settings) for name, items in by_bench.items()},
        solvers={name: worker.secrets.redact(solver.identity) for name, solver in solvers.items()},
        judges=tuple(worker.secrets.redact(judge.identity) for judge in worker.services.judges),
        items=tuple(keys),
        axis_weights={axis: weight for axis, weight in settings.weights.items() if axis in AXES},
        limits=limits,
        config_sha256=digest(plain(config)),
    )
    if keys and not worker.config.option.collectonly:
        check_solvers(plan, settings)
    notes = [
        note
        for name, solver in solvers.items()
        for note in solver.notes({k for k in keys if k.solver == name})
    ]
    notes += [
        f"{bench.name} was read from data that is not the pinned version (sha256 {bench.data.sha256})."
        for bench in plan.benches.values()
        if bench.data.pinned is False
    ]
    for loaded in (items[0].loaded for items in by_bench.values()):
        bench = loaded.bench
        if loaded.data.sha256 and (data_notes := getattr(reader(bench.format), "notes", None)):
            notes += [
                f"{bench.name}: {n}" for n in data_notes(locate(bench, settings), loaded.tasks, settings)
            ]
    notes += self_judging(plan.solvers.values(), plan.judges)
    if plan.limits:
        notes.append(f"Non-standard run: the config changes the limits {', '.join(plan.limits)}.")
    return Proposal(
        plan=plan,
        node_ids=tuple(node.nodeid for node, _ in worker.planned),
        collected=frozenset(collected),
        inline=frozenset(index for index, key in enumerate(keys) if key in worker.inline),
        sandboxed=frozenset(
            name for name, items in by_bench.items() if items[0].task.environment and items[0].task.tool_loop
        ),
        alone=frozenset(
            item.key
            for _, item in worker.planned
            if item.task.watches_counters and item.solver.identity.kind == "http"
        ),
        estimates=tuple(e for items in by_bench.values() for e in estimates(items, plan.judges)),
        header=tuple(header),
        notes=tuple(notes),
    )


def locate(bench: Benchmark, settings: Settings) -> Path:
    """Where the data is. A reader may know of a copy that the project has made its own."""
    own = getattr(reader(bench.format), "locate", None)
    return settings.data.get(bench.name) or (own(bench, settings) if own else bench.local_path())


def bench_plan(items: Sequence[Item], settings: Settings) -> BenchPlan:
    plan = items[0].loaded.plan((item.task for item in items), settings)
    required = {
        task.case.id: plan.cases[task.case.id].but(must_pass=not task.pass_rate, pass_rate=task.pass_rate)
        for task in (item.task for item in items)
        if isinstance(task, RequiredTask)
    }
    return plan.but(cases=plan.cases | required)


def check_solvers(plan: Plan, settings: Settings) -> None:
    """The default solver knows every answer, so losing the setting would otherwise pass everything."""
    updating = "update" in settings.flags
    if not settings.solver and any(solver.selfcheck for solver in plan.solvers.values()):
        watchful = [
            name
            for name, bench in plan.benches.items()
            if any(case.required for case in bench.cases.values())
        ]
        for what in ["a gate"] * settings.has_gate + ["--alice-update"] * updating + watchful:
            raise BadInput(f"{what} refuses the default solver; {REMEDY}")
    if updating and (len(plan.solvers) > 1 or any(solver.selfcheck for solver in plan.solvers.values())):
        raise BadInput(f"--alice-update records one agent, not {', '.join(plan.solvers)}; {REMEDY}")


def estimates(items: Sequence[Item], judges: Sequence[Identity]) -> Iterator[Estimate]:
    """For one benchmark."""
    loaded = items[0].loaded
    if loaded.lacking:
        return
    line = partial(Estimate, bench=loaded.bench.name, tier=loaded.tier)
    for name, own in grouped(items, lambda item: item.key.solver).items():
        calls, costs = zip(*(item.solver.estimate(item.task) for item in own), strict=True)
        yield line(payer=name, items=len(own), calls=sum(calls), usd=total(costs))
    for judge in judges if loaded.bench.judge_calls else ():
        count, each = len(items) * loaded.bench.judge_calls, judge.ceiling(JUDGED_BYTES)
        yield line(payer=f"judge {judge.name}", items=len(items), calls=count, usd=each and each * count)


def check_names(settings: Settings, collected: Collection[str]) -> None:
    """A misspelt benchmark would otherwise be ignored in silence."""
    for key in ("data", "enable"):
        for name in set(getattr(settings, key)) - MARKERS.keys() - set(collected):
            raise BadInput(
                f"`{key}` names {name!r}, which is no benchmark; `alicebench list` shows the names"
            )
