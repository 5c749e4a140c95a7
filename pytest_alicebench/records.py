"""The nouns of one item: a case goes to a solver, whose attempt gets a verdict and becomes a result."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def plain(value: Any) -> Any:
    """Reduce any value to what strict JSON can carry between processes."""
    match value:
        case Enum():
            return plain(value.value)
        case str():
            return value if value.isascii() else value.encode(errors="backslashreplace").decode()
        case float():
            return value if math.isfinite(value) else None
        case None | int():
            return value
        case Mapping():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [plain(item) for item in value]
        case BaseModel():
            return plain(value.model_dump())
    return plain(str(value))


def digest(value: Any) -> str:
    """The SHA-256 of decoded JSON data, whatever its key order and spacing were."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def total(costs: Iterable[float | None]) -> float | None:
    """A sum that is unknown as soon as one of its parts is."""
    parts = list(costs)
    return None if None in parts else math.fsum(part for part in parts if part)


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


Text = Annotated[str, BeforeValidator(lambda value: plain(value) if isinstance(value, str) else value)]
Data = Annotated[dict[str, Any], BeforeValidator(plain)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Outcome = Literal["solved", "unsolved", "error", "not_run"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Key(NamedTuple):
    """What identifies one item, in every process and file."""

    bench: str
    case: str
    solver: str
    seed: int


class Turn(Record):
    """An earlier exchange in the same conversation."""

    prompt: Text
    reply: Text


class Case(Record):
    """All that a solver may see."""

    id: Text
    prompt: Text
    bench: str = ""
    seed: int = 0
    history: tuple[Turn, ...] = ()
    meta: Data = Field(default_factory=dict)

    def follow_up(self, attempt: "Attempt", prompt: str) -> Self:
        """The next turn of this conversation."""
        turn = Turn(prompt=self.prompt, reply=attempt.text)
        return self.but(prompt=plain(prompt), history=(*self.history, turn))


class Usage(Record):
    """Token counts. Input includes the cached tokens, and output the reasoning tokens."""

    input_tokens: int = Field(default=0, ge=0)
    output_tokens: int = Field(default=0, ge=0)
    cached_tokens: int = Field(default=0, ge=0)
    cache_write_tokens: int = Field(default=0, ge=0)
    reasoning_tokens: int = Field(default=0, ge=0)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


class Attempt(Record):
    """What a solver produced."""

    text: Text = ""
    # A `program` or `completion` comes from a submission file and is graded as it stands.
    form: Literal["reply", "program", "completion"] = "reply"
    diff: Text | None = None
    truncated: bool = False
    timed_out: str | None = Field(default=None, description="The limit that stopped the solver.")
    tools_used: tuple[Text, ...] = ()
    trajectory: Data | None = Field(default=None, description="Every step, in ATIF.")
    usage: Usage | None = None
    cost_usd: Dollars | None = None
    ttft_s: float | None = None
    tokens_per_s: float | None = None
    meta: Data = Field(default_factory=dict)


class Verdict(Record):
    """A judge's decision. It is true when the attempt passed."""

    passed: bool
    score: float | None = Field(default=None, ge=0, le=100)
    penalty: float = Field(default=0, ge=0, description="Points taken off the benchmark's sum.")
    reason: Text | None = None
    checks: Data = Field(default_factory=dict, description="Named booleans and numbers, for the report.")
    details: Data = Field(default_factory=dict, description="Logs and other long text, for the trace.")

    def __bool__(self) -> bool:
        return self.passed


class Result(Record):
    """One item's line in the report."""

    bench: str
    case: str
    solver: str
    seed: int
    outcome: Outcome
    score: float = 0
    penalty: float = 0
    reason: Text | None = None
    checks: Data = Field(default_factory=dict)
    duration_s: float = 0
    cost_usd: float | None = 0
    judge_cost_usd: float | None = 0
    usage: Usage | None = None
    ttft_s: float | None = None
    tokens_per_s: float | None = None
    artifacts: dict[str, str] = Field(default_factory=dict, description="Name to path in the bundle.")

    @classmethod
    def of(cls, key: Key, outcome: Outcome, reason: str) -> Self:
        """The result of an item that never reached a verdict."""
        return cls(**key._asdict(), outcome=outcome, reason=reason)

    def without_text(self) -> Self:
        """What may leave the run folder of a private benchmark. Why an item did not run is our own text."""
        checks = {name: value for name, value in self.checks.items() if isinstance(value, int | float)}
        withheld = self.reason and self.outcome != "not_run"
        return self.but(checks=checks, reason=f"{self.outcome} (private)" if withheld else self.reason)

    @property
    def key(self) -> Key:
        return Key(self.bench, self.case, self.solver, self.seed)

    @property
    def graded(self) -> bool:
        return self.outcome in ("solved", "unsolved")


class Trace(Record):
    """Everything that happened to one item."""

    result: Result
    prompts: tuple[Text, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    traceback: Text | None = None
