"""Settings: `[tool.alicebench]` in pyproject.toml, overridden by the command line."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from pytest_alicebench.errors import BadInput
from pytest_alicebench.project import find_table
from pytest_alicebench.records import Dollars, Record
from pytest_alicebench.sandboxes import Limits

Model = TypeVar("Model", bound=BaseModel)
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
Percent = Annotated[float, Field(ge=0, le=100)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Limit = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Flag = Literal["resume", "plan", "approve", "allow_mismatch", "update", "no_gate", "typed_solver"]
VARIABLE = re.compile(r"\$\{(\w+)\}")


def not_a_fraction(score: float) -> float:
    """Taken as it stands, 0.8 would let nearly any run through."""
    if 0 < score < 1:
        raise ValueError(f"scores run from 0 to 100; write {100 * score:g}")
    return score


def one_of_n(text: object) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", str(text))
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise ValueError("write I/N with I from 1 to N, as in 1/4")
    return int(match[1]), int(match[2])


class Criteria(Record):
    """What a gate holds a run to."""

    min_score: Annotated[
        dict[str, Annotated[Percent, AfterValidator(not_a_fraction)]],
        BeforeValidator(lambda value: value if isinstance(value, dict) else {"overall": value}),
    ] = Field(default_factory=dict)
    alpha: float = Field(default=0.05, gt=0, le=0.5, description="The accepted chance of a false alarm.")
    tolerance: Percent = Field(default=0, description="Points that a benchmark may lose to the baseline.")
    max_cost_usd: Limit | None = None
    max_latency_s: Limit | None = None
    max_cost_ratio: Limit | None = None
    max_latency_ratio: Limit | None = None


class Settings(Criteria):
    root: Path
    solver: Names = ()
    judge: Names = ()
    solvers: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # Each benchmark's own options, checked by its reader.
    benches: dict[str, dict[str, Any]] = Field(default_factory=dict)
    enable: Names = ()
    data: dict[str, Path] = Field(default_factory=dict)
    seeds: int | None = Field(default=None, gt=0)
    weights: dict[str, Weight] = Field(default_factory=dict)
    sandbox: Literal["auto", "bwrap", "docker"] = "auto"
    limits: Limits = Limits()
    concurrency: int | None = Field(default=None, gt=0)
    shard: Annotated[tuple[int, int], BeforeValidator(one_of_n)] | None = None
    out: Path | None = None
    cache: bool = False
    price: tuple[Dollars, Dollars] | None = None
    budget: Dollars | None = None
    daily_limit_usd: Dollars = 20
    baseline: Path | None = None
    baseline_key: Path | None = None
    trusted_keys: tuple[Path, ...] = ()
    junit_case_properties: bool | None = None
    flags: frozenset[Flag] = frozenset()

    @property
    def runs(self) -> Path:
        return self.root / ".alicebench" / "runs"

    @property
    def gated(self) -> bool:
        """A gate on scores decides the run, in place of each unsolved item."""
        return bool(self.min_score or self.baseline)

    @property
    def has_gate(self) -> bool:
        return self.gated or self.max_cost_usd is not None or self.max_latency_s is not None


def validate(model: type[Model], data: Any, where: str) -> Model:
    """Check a table of settings, naming the first thing that is wrong with it."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise BadInput(f"{where}: unknown key {key!r}; remove it or check its spelling") from None
        raise BadInput(f"{where}: {key}: {problem['msg']}") from None


def load(root: Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The settings of the project that `root` is in. Paths in the file are relative to it."""
    root, table = find_table(root)
    where = f"{root / 'pyproject.toml'} [tool.alicebench]"
    if reserved := {"root", "flags"} & table.keys():
        raise BadInput(f"{where}: unknown key {reserved.pop()!r}; remove it or check its spelling")
    saved = validate(Settings, {**table, "root": root}, where)
    given = validate(Settings, {**(overrides or {}), "root": root}, "the --alice options")
    changes = {name: getattr(given, name) for name in given.model_fields_set}
    changes["data"] = {name: root / path.expanduser() for name, path in saved.data.items()} | given.data
    changes["min_score"] = saved.min_score | given.min_score
    changes["trusted_keys"] = tuple(root / path.expanduser() for path in saved.trusted_keys)
    for name in ("out", "baseline", "baseline_key"):
        if path := getattr(saved, name):
            changes.setdefault(name, root / path.expanduser())
    if "no_gate" in given.flags:
        changes |= {**dict(Criteria()), "baseline": None}
    return saved.but(**changes)


def expand(value: Any, where: str) -> Any:
    """Fill in each `${NAME}` from the environment."""

    def lookup(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise BadInput(f"{where} needs the environment variable {match[1]}; set it")
        return os.environ[match[1]].strip()

    match value:
        case str():
            return VARIABLE.sub(lookup, value)
        case dict():
            return {key: expand(item, where) for key, item in value.items()}
        case list():
            return [expand(item, where) for item in value]
    return value
