"""Begins to watch the world, just before the agent is asked."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urljoin

from pytest_alicebench.effects.kinds import MARK, Counter, Marked
from pytest_alicebench.effects.rehearsal import Rehearsal
from pytest_alicebench.effects.world import METRICS_S, Reading, World, scraper
from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.fixtures import current
from pytest_alicebench.records import Case, Record
from pytest_alicebench.sandboxes.leftovers import scratch

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

R = TypeVar("R", bound=Record)
REMEDY = 'use a solver of the kind "incubator", or set `metrics` and `data` in one of the kind "http"'
PATIENCE = 10


@dataclass(frozen=True)
class Watch:
    world: World
    mark: str
    # The case's effects, with this attempt's mark.
    stored: list[Marked]
    counters: list[Counter]
    before: list[Reading]
    rehearsal: Rehearsal | None


WATCHES: dict["Trial", Watch] = {}


def marked(record: R, mark: str) -> R:
    return record.model_validate_json(record.model_dump_json().replace(MARK, mark))


def new_mark() -> str:
    return f"ref{secrets.token_hex(5)}"


def watch(case: Case) -> Case:
    """The case with this attempt's own mark in its prompt. Give that one to the solver."""
    trial, rehearsal = current(), None
    task: Any = trial.task
    if trial.solver.identity.selfcheck:
        rehearsal = Rehearsal(Path(trial.cleanup.enter_context(scratch())))
        if task.solution:  # An earlier attempt has been here, and must earn this one nothing.
            rehearsal.perform(marked(task.solution, new_mark()))
    world = rehearsal.world if rehearsal else world_of(trial)
    mark = new_mark()
    stored, counters = ([marked(effect, mark) for effect in kind] for kind in (task.stored, task.counters))
    if (counters and not world.scrape) or (stored and not world.data):
        raise NotRun(f"the effects of {trial.key.solver} cannot be seen; {REMEDY}")
    if not (world.shared or rehearsal):
        world.lacks(stored)  # What can be read now, and not afterwards, this attempt has spoilt.
    before = at_rest(world, counters, trial.options.settle_s)
    WATCHES[trial] = Watch(world, mark, stored, counters, before, rehearsal)
    trial.cleanup.callback(WATCHES.pop, trial, None)
    return case.but(prompt=case.prompt.replace(MARK, mark))


def watch_of(trial: "Trial") -> Watch:
    if trial not in WATCHES:
        raise Fault("nothing was watched; write `attempt = solver.solve(watch(case))`")
    return WATCHES[trial]


def world_of(trial: "Trial") -> World:
    from pytest_alicebench.calls.endpoint import Endpoint
    from pytest_alicebench.solvers.http import Agent

    solver = trial.solver
    if own := getattr(solver, "world", None):
        world: World = own(trial)
        return world
    if not isinstance(solver, Agent):
        return World(None, None, shared=True)
    options = solver.options.but(timeout_s=METRICS_S)
    metrics = Endpoint(trial.key.solver, urljoin(options.url, options.metrics), options)
    return World(options.data, scraper(metrics) if options.metrics else None, shared=True)


def at_rest(world: World, counters: Sequence[Counter], seconds: float) -> list[Reading]:
    """The counters, once whatever earlier attempts set going has stopped moving them."""
    reading = world.read(counters)
    if not (world.shared and counters):
        return reading
    for _ in range(PATIENCE):
        time.sleep(seconds)
        if reading == (reading := world.read(counters)):
            return reading
    raise Fault("the counters move while the agent is asked nothing; stop its other traffic, or incubate it")
