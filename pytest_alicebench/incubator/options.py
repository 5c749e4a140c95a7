"""The table of a solver of the kind `incubator`: an HTTP agent's, and how to start that agent."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, DirectoryPath, Field, model_validator

from pytest_alicebench.calls import endpoint
from pytest_alicebench.solvers import http

# The incubator decides these itself.
NOT_YOURS = {
    "data": "use `seed`, `mount` and `keep_data`",
    "price": "set it in `model`",
    "cost": "the gateway measures it",
    "usage": "the gateway measures it",
    "tools_bind": "remove it",
    "tools_host": "remove it",
}


def as_table(model: Any) -> Any:
    if not isinstance(model, str):
        return model
    kind, _, target = model.partition(":")
    return {"kind": kind, "target": target}


class Options(http.Options):
    # The agent's address inside the stack.
    url: endpoint.Url = "http://agent:8080/chat"
    health: str = "/health"
    metrics: str | None = "/metrics"
    start_s: int = Field(default=60, gt=0)

    image: str | None = None
    build: DirectoryPath | None = None
    build_args: dict[str, str] = Field(default_factory=dict)
    command: tuple[str, ...] | None = None
    env: dict[str, str] = Field(default_factory=dict)
    profile: str = "minimal"

    # Where the agent sees its data folder, what is copied into it first, and where it stays afterwards.
    mount: str = Field(default="/data", pattern=r"^/.+")
    seed: DirectoryPath | None = None
    keep_data: Path | None = None

    # The model behind the gateway: a spec such as "openai:MODEL", or a model solver's table.
    model: Annotated[dict[str, Any] | None, BeforeValidator(as_table)] = None
    allow_fields: tuple[str, ...] = ()

    @model_validator(mode="after")
    def can_be_started(self) -> Self:
        if bool(self.image) == bool(self.build):
            raise ValueError("give either `image` or `build`, the folder of a Dockerfile")
        if not re.match(r"http://agent(:\d+)?(/|$)", self.url):
            raise ValueError("`url` is the address inside the stack, such as http://agent:8080/chat")
        for key in sorted(NOT_YOURS.keys() & self.model_fields_set):
            raise ValueError(f"`{key}` does not apply to the incubator; {NOT_YOURS[key]}")
        return self
