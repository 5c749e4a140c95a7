"""Describes a worker's selected items as the plan."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from pytest_alicebench.agents.options import changed_time
from pytest_alicebench.collection.benchmark import reader
from pytest_alicebench.collection.items import Item
from pytest_alicebench.collection.needs.agent import REMEDY
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.judges.panel import self_judging
from pytest_alicebench.money.economy import Estimate
from pytest_alicebench.names import AXES, MARKERS
from pytest_alicebench.plan import Plan, Proposal
from pytest_alicebench.records import digest, grouped, plain, total
from pytest_alicebench.run.ahead import RunAhead
from pytest_alicebench.run.trial import Services
from pytest_alicebench.solvers import STAND_INS, Identity
from pytest_alicebench.text import some

# These say how a run is carried out, not what it measures.
INCIDENTAL = {"root", "out", "flags", "data", "cache", "shard", "concurrency"}
INCIDENTAL |= {"budget", "daily_limit_usd", "price"}
# The baseline is attested by its fingerprint, and its path differs between machines.
INCIDENTAL |= {"baseline", "baseline_key", "trusted_keys"}
# A judge reads the case, the attempt and a rubric.
JUDGED_BYTES = 20_000


def propose(ahead: RunAhead, collected: Collection[str], header: Sequence[str]) -> Proposal:
    settings, items = ahead.services.settings, [item for _, item in ahead.planned]
    check_names(settings, collected)
    for key, count in Counter(item.key for item in items).most_common(1):
        if count > 1:
            raise BadInput(
                f"{key.bench} has {count} items for one case and seed; do not parametrize it further"
            )
    plan = plan_of(items, ahead.services)
    if items and not ahead.config.option.collectonly:
        check_solvers(plan, settings)
    by_bench = grouped(items, lambda item: item.key.bench)
    first_tasks = {name: own[0].task for name, own in by_bench.items()}
    watched = (item for item in items if item.task.watches_counters)
    return Proposal(
        plan=plan,
        node_ids=tuple(node.nodeid for node, _ in ahead.planned),
        collected=frozenset(collected),
        inline=frozenset(index for index, key in enumerate(plan.items) if key in ahead.inline),
        sandboxed=frozenset(name for name, t in first_tasks.items() if t.environment and t.tool_loop),
        alone=frozenset(item.key for item in watched if item.solver.identity.kind == "http"),
        estimates=tuple(line for own in by_bench.values() for line in estimates(own, plan.judges)),
        header=tuple(header),
        notes=tuple(notes(items, plan, settings)),
    )


def plan_of(items: Sequence[Item], services: Services) -> Plan:
    settings, redact = services.settings, services.secrets.redact
    config = settings.model_dump(exclude=INCIDENTAL, exclude_defaults=True)
    # Recorded replies were never checked, so a run that checks them must not resume one that recorded.
    config |= {"update": True} if "update" in settings.flags else {}
    limits = settings.limits.model_dump(exclude_unset=True)
    for item in items:
        limits |= changed_time(item.solver, item.task)
    solvers = {item.key.solver: item.solver for item in items}
    return Plan(
        benches={
            name: own[0].loaded.plan((item.task for item in own), settings)
            for name, own in grouped(items, lambda item: item.key.bench).items()
        },
        solvers={name: redact(solver.identity) for name, solver in solvers.items()},
        judges=tuple(redact(judge.identity) for judge in services.judges),
        items=tuple(item.key for item in items),
        axis_weights={axis: weight for axis, weight in settings.weights.items() if axis in AXES},
        limits=limits,
        config_sha256=digest(plain(config)),
    )


def notes(items: Sequence[Item], plan: Plan, settings: Settings) -> Iterator[str]:
    for own in grouped(items, lambda item: item.key.solver).values():
        yield from own[0].solver.notes({item.key for item in own})
    if settings.solver:
        yield from (
            f"{cause}, so {', '.join(settings.solver)} did not attempt it." for cause in stand_ins(plan)
        )
    for name, loaded in {item.key.bench: item.loaded for item in items}.items():
        bench, data = loaded.bench, loaded.data
        if data.pinned is False:
            yield f"{name} was read from data that is not the pinned version (sha256 {data.sha256})."
        if data.sha256 and (about_data := getattr(reader(bench.format), "notes", None)):
            lines = about_data(bench.locate(settings), loaded.tasks, settings)
            yield from (f"{name}: {line}" for line in lines)
    yield from self_judging(plan.solvers.values(), plan.judges)
    if plan.limits:
        yield f"Non-standard run: the config changes the limits {', '.join(plan.limits)}."


def stand_ins(plan: Plan) -> list[str]:
    kinds = {key.bench: plan.solvers[key.solver].kind for key in plan.items}
    return [f"{bench} {STAND_INS[kind]}" for bench, kind in kinds.items() if kind in STAND_INS]


def check_solvers(plan: Plan, settings: Settings) -> None:
    """No gate may pass for a solver that was never asked."""
    updating = "update" in settings.flags
    replaced = all(solver.kind in STAND_INS for solver in plan.solvers.values())
    if replaced and settings.solver and settings.has_gate:
        raise BadInput(
            f"{', '.join(settings.solver)} would attempt nothing, since {some(stand_ins(plan))}; "
            "use the plugin's `solver` fixture, or name no solver"
        )
    # The default solver knows every answer, so losing the setting would otherwise pass everything.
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
