"""A profile is a compose file that may set only what cannot open the incubator."""

from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import Field, model_validator

from pytest_alicebench.config import validate
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped
from pytest_alicebench.records import Data, Record


class Service(Record):
    image: str | None = None
    command: tuple[str, ...] | None = None
    environment: dict[str, str] = Field(default_factory=dict)
    cpus: float = Field(ge=0.01, allow_inf_nan=False)
    mem_limit: str = Field(pattern=r"^[1-9]\d*[mg]$")
    pids_limit: int = Field(default=256, gt=0)
    # Writable folders besides /tmp. They are held in memory, and count against `mem_limit`.
    tmpfs: tuple[Annotated[str, Field(pattern=r"^/[^:]+$")], ...] = ()
    healthcheck: Data | None = None


class Profile(Record):
    services: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*$")], Service]

    @model_validator(mode="after")
    def surrounds_an_agent(self) -> Self:
        if "agent" not in self.services or "gateway" in self.services:
            raise ValueError("give one service the name `agent`, and none the name `gateway`")
        for name, service in self.services.items():
            if (name == "agent") == bool(service.image):
                raise ValueError(f"{name}: each service has an image, but the agent's is set in the solver")
        return self


def load(profile: str) -> Profile:
    """A shipped profile by its name, or the user's own file."""
    known = {file.stem: file for file in sorted(shipped("fixtures", "incubator").glob("*.yaml"))}
    if not (file := Path(profile) if profile.endswith((".yaml", ".yml")) else known.get(profile)):
        raise BadInput(f"unknown profile {profile!r}; choose {', '.join(known)}, or a .yaml file of your own")
    try:
        return validate(Profile, yaml.safe_load(file.read_bytes()), str(file))
    except (OSError, yaml.YAMLError) as error:
        raise BadInput(f"{file}: {' '.join(str(error).split())}; check the profile") from None
