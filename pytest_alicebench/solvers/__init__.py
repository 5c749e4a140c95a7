"""Kinds of solver. Each is a module here with `build(name, options) -> Solver`."""

import re
from collections.abc import Collection
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from pytest_alicebench.records import Attempt, Case, Data, Dollars, Key, Record, Usage

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial
    from pytest_alicebench.sandboxes import Environment
    from pytest_alicebench.tasks import Task

FREE = (0.0, 0.0)
FRAMING_TOKENS = 256
# What a benchmark's results are reported under when it does not use the chosen solver, and why.
STAND_INS = {"fixture": "uses a `solver` fixture of its own", "body": "does not take the `solver` fixture"}


class Options(Record):
    """A `[tool.alicebench.solvers.NAME]` table. Each kind adds its own keys."""

    kind: str
    # What follows the first colon of `--alice-solver=KIND:TARGET`.
    target: str = ""
    version: str | None = None
    cutoff: date | None = None
    price: tuple[Dollars, Dollars] | None = None
    # From `--alice-price`. It counts only where no other price is known.
    fallback_price: tuple[Dollars, Dollars] | None = None

    # The most that one reply may hold. Estimates and reservations count on it.
    max_tokens: int = Field(default=4096, gt=0)

    def identity(self, name: str, **more: Any) -> "Identity":
        known = {
            "version": self.version,
            "cutoff": self.cutoff,
            "price": self.price or self.fallback_price,
            "max_tokens": self.max_tokens,
        }
        return Identity(name=name, kind=self.kind, **known | more)


class Identity(Record):
    """What the bundle attests about a solver or a judge model."""

    name: str
    kind: str
    version: str | None = None
    cutoff: date | None = None
    # USD per million input and output tokens.
    price: tuple[float, float] | None = None
    max_tokens: int | None = None
    settings: Data = Field(default_factory=dict, description="Sampling settings and prompt versions.")
    # Decides the default concurrency: by cores, one per worker, or adaptive.
    pace: Literal["local", "agent", "api"] = "agent"

    @property
    def selfcheck(self) -> bool:
        return self.kind in ("reference", "null", "wrong")

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        return self.price and (input_tokens * self.price[0] + output_tokens * self.price[1]) / 1e6

    def priced(self, attempt: Attempt) -> Attempt:
        """With the cost of its tokens, unless it names a cost itself."""
        if attempt.cost_usd is not None or not (attempt.usage or self.price == FREE):
            return attempt
        usage = attempt.usage or Usage()
        return attempt.but(cost_usd=self.cost(usage.input_tokens, usage.output_tokens))

    def ceiling(self, input_bytes: int) -> float | None:
        """The most that one call can cost. No token is shorter than a byte."""
        return self.cost(input_bytes + FRAMING_TOKENS, self.max_tokens or 0)

    @property
    def short_version(self) -> str:
        """Only a hash is told from the next by its start."""
        return re.sub("(?<=[0-9a-f]{12})[0-9a-f]{20,}", "", self.version or "")[:48]

    @property
    def label(self) -> str:
        """The name as it is shown beside every score."""
        return f"{self.name} {self.short_version}".rstrip() + " (self-check)" * self.selfcheck


class Solver:
    """Turns a case into an attempt. One instance serves every thread of a worker."""

    # True if it puts each of its own calls on `trial.bill`. Otherwise a whole attempt is one call.
    meters_itself = False

    def __init__(self, identity: Identity) -> None:
        self.identity = identity

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        raise NotImplementedError

    def equip(self, environment: "Environment", trial: "Trial") -> "Environment":
        """The workspace's environment, with whatever this solver needs in order to run inside."""
        return environment

    def estimate(self, task: "Task") -> tuple[int, float | None]:
        """The most calls and dollars that one item can take."""
        ceiling = self.identity.ceiling(len(task.case.prompt.encode()))
        return task.turns, ceiling and ceiling * task.turns

    def seeds(self, bench: str, cases: Collection[str]) -> int | None:
        """How many seeds this solver has for the benchmark, if that is its to say."""
        return None

    def seeds_of(self, bench: str, task: "Task", default: int) -> int:
        """How many items this task gets."""
        return default

    def notes(self, planned: Collection[Key]) -> list[str]:
        """Lines for the summary, given this solver's planned items."""
        return []
