"""The user's own agent behind an HTTP endpoint, described entirely by configuration."""

import json
import sys
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urljoin
from weakref import WeakKeyDictionary

from pydantic import Field

from pytest_alicebench import solvers
from pytest_alicebench.agents.options import allowed_seconds
from pytest_alicebench.agents.tool_endpoint import EndpointOptions, lend
from pytest_alicebench.calls import endpoint
from pytest_alicebench.calls.chat import Chat
from pytest_alicebench.calls.failures import Failure, Kind
from pytest_alicebench.errors import BadInput, Fault
from pytest_alicebench.records import Attempt, Case, Data, Turn
from pytest_alicebench.solvers.replies import PLACEHOLDER, Paths, fill, optional, transcript

if TYPE_CHECKING:
    from pytest_alicebench.money.purse import Bill
    from pytest_alicebench.run.trial import Trial

HEALTH_TIMEOUT_S, POLL_S = 10, 0.2
# A proxy, or a port that Docker publishes, accepts the connection of an agent that is starting and breaks it.
STARTING: tuple[Kind, ...] = ("unreachable", "busy", "broken")
# An agent acts, so a request that it may have begun is never sent twice.
UNHEARD: tuple[Kind, ...] = ("unreachable", "rate limit", "busy")


class Options(endpoint.Options, Paths, EndpointOptions):
    url: endpoint.Url
    request: Data = Field(default_factory=lambda: {"message": "{prompt}", "conversation": "{conversation}"})
    health: str | None = None
    # Where the health response keeps the agent's version.
    health_version: str = "version"
    # How long `health` may go on failing. By default, as long as a call's retries would wait in all.
    start_s: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    timeout_s: float = Field(default=600, gt=0)
    # Where its side effects show: a Prometheus address, and the folder that it writes to.
    metrics: str | None = None
    data: Path | None = None

    @property
    def seconds_to_start(self) -> float:
        return self.backoff_s * ((1 << self.retries) - 1) if self.start_s is None else self.start_s


class Agent(solvers.Solver):
    meters_itself = True

    def __init__(self, name: str, options: Options) -> None:
        self.options = options
        # One for each time limit, which a task may set.
        self.endpoint = cache(
            lambda seconds: endpoint.Endpoint(name, options.url, options.but(timeout_s=seconds))
        )
        self.uses = set(PLACEHOLDER.findall(json.dumps([options.url, options.headers, options.request])))
        if not {"prompt", "messages"} & set(PLACEHOLDER.findall(json.dumps(options.request))):
            raise BadInput(f"[tool.alicebench.solvers.{name}]: request must hold {{prompt}} or {{messages}}")
        # Per item, the conversation in which the agent has seen exactly these turns.
        self.conversations: WeakKeyDictionary[Trial, dict[tuple[Turn, ...], str]] = WeakKeyDictionary()
        self.unhealthy: str | None = None
        reported = self.check_health(name) if options.health else None
        settings = {**self.endpoint(options.timeout_s).described, "request": options.request, **options.paths}
        settings |= options.attested_tools
        super().__init__(options.identity(name, version=options.version or reported, settings=settings))

    def check_health(self, name: str) -> str | None:
        """Note whether the agent is up, waiting for one that is starting. Returns its version."""
        options = self.options.but(timeout_s=HEALTH_TIMEOUT_S)
        probe = endpoint.Endpoint(name, urljoin(options.url, options.health), options)
        began = time.monotonic()
        for tries in count():
            try:
                with probe.open(None, fill(options.headers, {"conversation": "health"})) as response:
                    body = response.read()
                break
            except Failure as failure:
                patience = max(
                    options.seconds_to_start, min(failure.retry_after or 0, endpoint.LONGEST_WAIT_S)
                )
                if failure.kind not in STARTING or time.monotonic() - began >= patience:
                    self.unhealthy = f"{name} failed its health check: {failure.message}"
                    return None
                if not tries:  # A stopped agent looks just like one that is starting, but its user knows.
                    where = endpoint.public(probe.url)
                    notice = f"{name} is not up at {where}; waiting {patience:g} s for it (start_s)"
                    print(f"\nalicebench: {notice}", file=sys.stderr, flush=True)
                time.sleep(POLL_S)
        with suppress(ValueError):
            if (version := optional(json.loads(body), options.health_version)) is not None:
                return str(version)
        return None

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        if trial.task.environment and (
            "tools" in self.uses or "request" not in self.options.model_fields_set
        ):
            return lend(case, trial, self.options, lambda tools: self.converse(case, trial, {"tools": tools}))
        return self.converse(trial.task.without_workspace(case), trial, {"tools": None})

    def converse(self, case: Case, trial: "Trial", more: Mapping[str, Any]) -> Attempt:
        """The next turn. `more` holds the values of further placeholders."""
        if self.unhealthy:
            raise Fault(self.unhealthy)
        known = self.conversations.setdefault(trial, {})
        conversation = known.pop(case.history, None)
        if conversation is None:
            conversation = str(uuid.uuid4())
            if "conversation" in self.uses and not self.uses & {"history", "messages"}:
                # The earlier turns came from the journal or the cache. What the agent remembers of them is
                # unknown, so it is led through them again.
                for turn in case.history:
                    self.post(case.but(prompt=turn.prompt, history=()), conversation, trial, more)
        attempt = self.post(case, conversation, trial, more)
        known[case.follow_up(attempt, "").history] = conversation
        return attempt

    def post(self, case: Case, conversation: str, trial: "Trial", more: Mapping[str, Any]) -> Attempt:
        options, identity = self.options, self.identity
        messages = [{"role": message.role, "content": message.text} for message in Chat.of(case).messages]
        names = {"conversation": conversation, "seed": case.seed, "case": case.id, "bench": case.bench}
        prompt = case.prompt if self.uses & {"conversation", "history", "messages"} else transcript(case)
        texts = {"prompt": prompt, "history": messages[:-1], "messages": messages}
        request = options.request | (
            {"tools": "{tools}"} if more["tools"] and "tools" not in self.uses else {}
        )
        body = fill(request, {**names, **texts, **more})
        server = self.endpoint(allowed_seconds(options, trial.task))
        quoted = {name: quote(str(value), safe="") for name, value in names.items()}

        def call(bill: "Bill") -> Attempt:
            try:
                with server.open(body, fill(options.headers, quoted), fill(options.url, quoted)) as got:
                    got.read()
            except Failure as failure:
                if failure.kind == "timeout":
                    return Attempt(timed_out="timeout_s")
                # An agent that crashed may have called its own model first.
                failure.free &= failure.kind != "broken"
                raise
            attempt = identity.priced(options.attempt(got.text))
            bill.settle(attempt.cost_usd)
            return attempt

        ceiling = identity.ceiling(len(json.dumps(body, ensure_ascii=False).encode()))

        return server.retrying(trial, lambda: trial.bill(identity, ceiling), call, UNHEARD)


def build(name: str, options: Options) -> solvers.Solver:
    return Agent(name, options)
