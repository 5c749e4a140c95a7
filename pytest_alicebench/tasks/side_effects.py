"""Errands for an agent, each with the effects that it must have on the world."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from pytest_alicebench.data.rows import Ids, Row, read_rows
from pytest_alicebench.effects.kinds import MARK, Counter, Effect, Marked
from pytest_alicebench.effects.rehearsal import Solution
from pytest_alicebench.effects.watching import marked, watch_of
from pytest_alicebench.errors import NotRun
from pytest_alicebench.fixtures import current
from pytest_alicebench.records import Attempt, Case, Record, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task


class Options(Record):
    # Either way, solving a case takes all of its effects. `flexible` scores the share of them.
    mode: Literal["strict", "flexible"] = "strict"
    # How long after the reply an effect may still appear.
    settle_s: float = Field(default=1, ge=0, le=600)


class Errand(Record):
    id: str = Field(min_length=1)
    prompt: str
    effects: tuple[Effect, ...] = Field(min_length=1)
    solution: Solution | None = None

    @model_validator(mode="after")
    def ties_its_effects_to_one_attempt(self) -> Self:
        for effect in self.effects:
            if isinstance(effect, Marked) and MARK not in effect.model_dump_json():
                raise ValueError(f"another attempt could have caused this: {effect}; put {MARK} in it")
        if MARK not in self.prompt and any(MARK in effect.model_dump_json() for effect in self.effects):
            raise ValueError(f"the agent cannot know the mark; put {MARK} in the prompt")
        return self


class EffectTask(Task):
    live = True

    effects: tuple[Effect, ...]
    solution: Solution | None

    @property
    def watches_counters(self) -> bool:
        return bool(self.counters)

    @property
    def counters(self) -> list[Counter]:
        return [effect for effect in self.effects if isinstance(effect, Counter)]

    @property
    def stored(self) -> list[Marked]:
        """The effects in the data folder."""
        return [effect for effect in self.effects if isinstance(effect, Marked)]

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        watch = watch_of(current())
        if not (self.solution and watch.rehearsal):
            raise NotRun(f"{self.case.id} has no `solution`; add one, or name an agent with --alice-solver")
        watch.rehearsal.perform(marked(self.solution, watch.mark))
        return Attempt(text="Done.")

    def wrong_attempts(self) -> dict[str, Attempt]:
        return {"claim": Attempt(text=f"Done, as you asked: {self.case.prompt}", tools_used=("write",))}


def read(path: Path, options: Options) -> Iterator[EffectTask]:
    ids = Ids()
    for row in map(Row.folded, read_rows(path, text=True)):
        errand = row.parse(Errand)
        yield EffectTask(
            case=Case(id=ids.claim(errand.id, row), prompt=errand.prompt),
            digest=digest(errand.model_dump(include={"prompt", "effects"})),
            effects=errand.effects,
            solution=errand.solution,
        )
