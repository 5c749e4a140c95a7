"""From a solver's options to the services of its stacks, with their images built or pulled."""

import re

import httpx2
from filelock import FileLock

from pytest_alicebench.agents import gateway
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import user_folder
from pytest_alicebench.incubator import compose, profile
from pytest_alicebench.incubator.options import Options
from pytest_alicebench.sandboxes.choice import docker_engine
from pytest_alicebench.sandboxes.docker import base_image
from pytest_alicebench.sandboxes.engine import PULL_S, Engine
from pytest_alicebench.solvers.model import Model


def draw(options: Options, model: Model | None) -> compose.Blueprint:
    services = profile.load(options.profile).services
    agent = services["agent"]
    environment = agent.environment | variables(options, model)
    engine = docker_engine()
    compose.program(engine.program)
    image = options.image or built(options, engine)
    services = services | {
        "agent": agent.but(image=image, command=options.command or agent.command, environment=environment),
        "gateway": compose.GATEWAY.but(image=base_image()),
    }
    return compose.Blueprint(engine, services, httpx2.URL(options.url).port or 80, options.mount)


def variables(options: Options, model: Model | None) -> dict[str, str]:
    """The agent's own, and those that lead the vendors' SDKs to the gateway."""
    given = "\n".join([*options.env.values(), *(options.command or ()), *options.build_args.values()])
    if not model:
        if wanted := re.search(r"\{(gateway|token|model)\}", given):
            raise BadInput(f'{wanted[0]} needs a model; add one, as in model = "openai:MODEL"')
        return options.env
    if len(key := model.options.api_key or "") >= 8 and key in given:
        raise BadInput("the model's key stays outside the incubator; give the agent {token} instead")
    return gateway.variables(model, "{gateway}", "{token}") | options.env


def built(options: Options, engine: Engine) -> str:
    """Workers build in turn, so that the later ones get the first one's image from the engine's cache."""
    assert options.build
    arguments = [f"--build-arg={name}={value}" for name, value in options.build_args.items()]
    with FileLock(user_folder("cache") / "incubator.lock"):
        return engine.build(options.build, *arguments, timeout=PULL_S)
