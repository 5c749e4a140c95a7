"""Gives each attempt a stack of its own for as long as its item runs."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_alicebench.agents import work as working
from pytest_alicebench.agents.hosted import fingerprint
from pytest_alicebench.agents.options import allowed_seconds
from pytest_alicebench.config import validate
from pytest_alicebench.effects.world import METRICS_S, World, scraper
from pytest_alicebench.errors import BadInput, Fault
from pytest_alicebench.incubator import blueprint
from pytest_alicebench.incubator.compose import TOOLS_URL
from pytest_alicebench.incubator.options import Options
from pytest_alicebench.incubator.stack import Stack
from pytest_alicebench.records import Attempt, Case, digest
from pytest_alicebench.secrets import CREDENTIAL
from pytest_alicebench.solvers import FREE, Solver, http, providers
from pytest_alicebench.solvers.choice import PROVIDERS
from pytest_alicebench.solvers.model import Model

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial
    from pytest_alicebench.tasks import Task

OWN_TOKENS = 4000


class Resident(http.Agent):
    """The agent in one stack. Only its calls to the gateway cost anything."""

    def __init__(self, name: str, options: Options, stack: Stack | None) -> None:
        self.tools = stack and stack.doors / "tools.sock"
        super().__init__(name, options.but(health=None, price=FREE, tools_bind=self.tools))
        if stack:
            self.endpoint = stack.door

    def converse(self, case: Case, trial: "Trial", more: Mapping[str, Any]) -> Attempt:
        try:
            tools = more["tools"] and more["tools"] | {"url": TOOLS_URL}
            return super().converse(case, trial, {"tools": tools})
        finally:
            if self.tools:
                self.tools.unlink(missing_ok=True)


class Incubator(Solver):
    meters_itself = True

    def __init__(self, name: str, options: Options) -> None:
        self.options, self.model = options, model_of(name, options)
        settings = Resident(name, options, None).identity.settings
        self.blueprint = blueprint.draw(options, self.model)
        self.described = self.blueprint.describe() | {"profile": Path(options.profile).name}
        self.idle: list[Stack] = []
        self.leased: dict[Trial, tuple[Stack, Resident]] = {}
        # An agent that has never started is not waited for again.
        self.has_started = False
        self.stillborn: Fault | None = None

        agent = self.blueprint.services["agent"]
        visible = {key: value for key, value in agent.environment.items() if not CREDENTIAL.search(key)}
        settings |= {"incubator": self.described, "start_sha256": digest([agent.command, visible])}
        settings |= {"seed_sha256": seed_digest(options.seed)} if options.seed else {}
        image = self.blueprint.engine.image(agent.image or "").id.removeprefix("sha256:")
        identity = options.identity(name, version=options.version or image, settings=settings, price=FREE)
        if self.model:
            payer = self.model.identity
            settings |= payer.settings | {"url": settings["url"], "model_url": payer.settings["url"]}
            identity = identity.but(price=payer.price, max_tokens=payer.max_tokens, settings=settings)
        super().__init__(identity)

    def estimate(self, task: "Task") -> tuple[int, float | None]:
        if not self.model:
            return super().estimate(task)
        return working.estimate(self.identity, self.model.options, task, OWN_TOKENS)

    def world(self, trial: "Trial") -> World:
        stack, metrics = self.lease(trial)[0], self.options.metrics
        scrape = scraper(stack.door_to(metrics, METRICS_S)) if metrics else None
        return World(stack.data, scrape, shared=False)

    def lease(self, trial: "Trial") -> tuple[Stack, Resident]:
        if trial not in self.leased:
            stack = self.reusable(trial) or self.start()
            self.leased[trial] = stack, Resident(self.identity.name, self.options, stack)
            trial.cleanup.callback(self.release, trial)
            trial.services.coordinator.attest(self.described)
        return self.leased[trial]

    def reusable(self, trial: "Trial") -> Stack | None:
        with suppress(IndexError):
            stack = self.idle.pop()
            # A counter does not say who moved it, and an earlier attempt may have left work running.
            usable = not trial.task.watches_counters and stack.is_whole()
            # Nor may this attempt answer for a file that an earlier one spoilt.
            stored = getattr(trial.task, "stored", ())
            if usable and World(stack.data, None, shared=False).is_legible(stored):
                return stack
            stack.close()
        return None

    def start(self) -> Stack:
        if self.stillborn and not self.has_started:
            raise Fault(str(self.stillborn))
        try:
            stack = Stack(self.identity.name, self.options, self.blueprint, self.model)
        except Fault as error:
            self.stillborn = error
            raise
        self.has_started = True
        return stack

    def release(self, trial: "Trial") -> None:
        stack, _ = self.leased.pop(trial)
        if stack.spoilt:
            stack.close()
        else:
            self.idle.append(stack)

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        stack, resident = self.lease(trial)
        # An agent that was cut short may still be at work, so nobody else gets its stack.
        spoilt, stack.spoilt = stack.spoilt, True
        if stack.gateway:
            seconds = allowed_seconds(self.options, trial.task)
            work = working.Work(self.identity, trial, stack.gateway.model.options, seconds)
            promised = work.deadline
            with stack.gateway.serving(work):
                reply = ask(stack, resident, case, trial)
            attempt = metered(reply, work, delayed=work.deadline > promised + 1)
        elif isinstance(reply := ask(stack, resident, case, trial), Fault):
            raise reply
        else:
            attempt = reply
        stack.spoilt = spoilt or bool(attempt.timed_out)
        return attempt


def ask(stack: Stack, resident: Resident, case: Case, trial: "Trial") -> Attempt | Fault:
    """A fault is returned, since the gateway may know of a deeper cause."""
    try:
        return resident.solve(case, trial)
    except Fault as error:
        if stack.ran_out_of_memory():
            return Attempt(timed_out="memory", cost_usd=0)
        return Fault(f"{error} {stack.trouble()}".strip())


def metered(reply: Attempt | Fault, work: working.Work, *, delayed: bool) -> Attempt:
    """The agent's reply, with what the gateway saw of its model calls."""
    seen = work.attempt()
    if isinstance(reply, Fault):
        if not work.limit:
            raise reply
        reply = Attempt()
    if delayed and reply.timed_out == "timeout_s":
        raise Fault("the agent's time ran out while its provider made it wait; use --alice-resume")
    return reply.but(
        usage=seen.usage,
        cost_usd=seen.cost_usd,
        timed_out=seen.timed_out or reply.timed_out,
        tools_used=reply.tools_used or seen.tools_used,
        trajectory=seen.trajectory if work.steps else reply.trajectory,
        meta=reply.meta | seen.meta,
    )


def model_of(name: str, options: Options) -> Model | None:
    if options.model is None:
        return None
    if options.model.get("kind") not in PROVIDERS:
        raise BadInput(f"write `model` as KIND:MODEL, where the kind is one of {', '.join(PROVIDERS)}")
    table = {"fallback_price": options.fallback_price, "max_tokens": options.max_tokens} | options.model
    return Model(name, validate(providers.Options, table, "model"))


def seed_digest(seed: Path) -> str:
    files = (path for path in seed.rglob("*") if path.is_file() and not path.is_symlink())
    return digest({path.relative_to(seed).as_posix(): fingerprint(path) for path in files})
