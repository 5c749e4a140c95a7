"""task.toml, and the features of it that we lack."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from pytest_alicebench.records import Record

NetworkMode = Literal["public", "no-network", "allowlist"]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
COMPOSE = ("docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml")


def megabytes(size: Any) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([GMK])", str(size).strip().upper())):
        raise ValueError('write a size such as "2G" or "512M"')
    return int(float(found[1]) * 1024 ** ("KMG".index(found[2]) - 1))


Size = Annotated[int, BeforeValidator(megabytes), Field(gt=0)]


class Table(Record):
    """Keys that are not declared are kept, so that they can be refused by name."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class Agent(Table):
    timeout_sec: Seconds | None = None
    user: str | None = None
    network_mode: NetworkMode | None = None


class Verifier(Table):
    timeout_sec: Seconds = 600
    user: str | None = None
    network_mode: NetworkMode | None = None
    env: dict[str, str] = Field(default_factory=dict)
    environment_mode: Literal["shared", "separate"] = "shared"


class Solution(Table):
    env: dict[str, str] = Field(default_factory=dict)


class Healthcheck(Table):
    command: str
    interval_sec: float = Field(default=5, ge=0)
    timeout_sec: Seconds = 30
    start_period_sec: float = Field(default=0, ge=0)
    start_interval_sec: float = Field(default=5, ge=0)
    retries: int = 3


class Machine(Table):
    docker_image: str | None = None
    build_timeout_sec: Seconds = 600
    os: str = "linux"
    cpus: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    memory_mb: int | None = Field(default=None, gt=0)
    storage_mb: int | None = Field(default=None, gt=0)
    workdir: str | None = Field(default=None, pattern="^/")
    env: dict[str, str] = Field(default_factory=dict)
    healthcheck: Healthcheck | None = None
    network_mode: NetworkMode | None = None
    # Older spellings.
    memory: Size | None = None
    storage: Size | None = None
    allow_internet: bool = True


class Spec(Table):
    agent: Agent = Agent()
    verifier: Verifier = Verifier()
    environment: Machine = Machine()
    solution: Solution = Solution()
    metadata: dict[str, Any] = Field(default_factory=dict)
    # These have no bearing on a reward.
    schema_version: str = ""
    version: str = ""
    source: str = ""
    task: dict[str, Any] = Field(default_factory=dict)
    artifacts: tuple[Any, ...] = ()

    @property
    def portable(self) -> bool:
        """Whether environment/setup.sh makes the task in any sandbox, so that it needs no image."""
        return self.metadata.get("portable") is True

    def wants_network(self, phase: Agent | Verifier) -> bool:
        usual = self.environment.network_mode or (
            "public" if self.environment.allow_internet else "no-network"
        )
        return (phase.network_mode or usual) == "public"

    def lacking(self, folder: Path) -> Iterator[str]:
        """The features that this task uses and we do not have."""
        yield from _undeclared(self, "")
        for name in ("environment", "agent", "verifier"):
            if getattr(self, name).network_mode == "allowlist":
                yield f'{name}.network_mode = "allowlist"'
        if self.environment.os.lower() != "linux":
            yield f'environment.os = "{self.environment.os}"'
        if self.verifier.environment_mode == "separate":
            yield 'verifier.environment_mode = "separate"'
        if self.portable and self.agent.user:
            yield "agent.user in a portable task"
        yield from (f"environment/{name}" for name in COMPOSE if (folder / "environment" / name).exists())


class Mistakes(RootModel[dict[str, dict[str, str]]]):
    """wrong.toml: for each mistake, texts of solution/solve.sh and what takes their place."""


def _undeclared(table: BaseModel, prefix: str) -> Iterator[str]:
    for name, value in table:
        if isinstance(value, BaseModel):
            yield from _undeclared(value, f"{prefix}{name}.")
        elif value not in (None, False, "", []) and name not in type(table).model_fields:
            yield prefix + name
