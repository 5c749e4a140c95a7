"""Believes the world, and never reads the reply."""

import time
from typing import TYPE_CHECKING

from pytest_alicebench.effects.watching import Watch, watch_of
from pytest_alicebench.effects.world import Illegible, Reading, shortfall
from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.tasks.side_effects import EffectTask

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

PAUSE_S = 0.25


def judge(task: EffectTask, attempt: Attempt, trial: "Trial") -> Verdict:
    watch = watch_of(trial)
    effects = [*watch.stored, *watch.counters]
    deadline = time.monotonic() + (0 if watch.rehearsal else trial.options.settle_s)
    # A counter that is within its bound now may not be in a moment.
    bounded = any(counter.at_most for counter in watch.counters)
    while True:
        last_look = time.monotonic() >= deadline
        lacks, (shortfalls, after) = in_folder(watch), in_metrics(watch, attempt)
        if last_look or not (bounded or any(lacks + shortfalls)):
            break
        time.sleep(PAUSE_S)

    # A counter is the agent's own word, so it earns nothing where the data folder says that nothing was done.
    met = 0 if lacks and all(lacks) else (lacks + shortfalls).count(None)
    passed = met == len(effects)
    return Verdict(
        passed=passed,
        score=100 * (met / len(effects) if trial.options.mode == "flexible" else passed),
        reason="; ".join(dict.fromkeys(filter(None, lacks + shortfalls))) or None,
        checks={"effects": met / len(effects)},
        details={
            "mark": watch.mark,
            "effects": [
                effect.model_dump(exclude_none=True) | {"lack": lack}
                for effect, lack in zip(effects, lacks + shortfalls, strict=True)
            ],
            "metrics": {
                when: {sample: value for reading in readings for sample, value in reading.items()}
                for when, readings in (("before", watch.before), ("after", after))
            },
        },
    )


def in_folder(watch: Watch) -> list[str | None]:
    """What each effect lacks. Only in a world of its own is an agent to blame for what cannot be read."""
    try:
        return watch.world.lacks(watch.stored)
    except Illegible as error:
        if watch.world.shared:
            raise
        return [str(error)] * len(watch.stored)


def in_metrics(watch: Watch, attempt: Attempt) -> tuple[list[str | None], list[Reading]]:
    """What each counter lacks, and the readings that show it."""
    try:
        after = watch.world.read(watch.counters)
    except Fault as error:
        # An agent that was stopped at a limit may be unable to answer, which is its own doing too.
        if attempt.timed_out or (isinstance(error, Illegible) and not watch.world.shared):
            return [str(error)] * len(watch.counters), []
        raise
    return list(map(shortfall, watch.counters, watch.before, after)), after
