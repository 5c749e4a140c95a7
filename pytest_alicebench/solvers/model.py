"""A model behind any provider's API, as a solver or a judge."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import httpx2

from pytest_alicebench.agents import builtin, work
from pytest_alicebench.agents.options import paragraphs
from pytest_alicebench.calls import Account
from pytest_alicebench.calls.chat import Chat, Reply
from pytest_alicebench.calls.endpoint import Endpoint, is_loopback
from pytest_alicebench.calls.events import events
from pytest_alicebench.calls.failures import Failure
from pytest_alicebench.calls.prices import tariff
from pytest_alicebench.config import validate
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Attempt, Case, Usage
from pytest_alicebench.registry import find
from pytest_alicebench.solvers import FRAMING_TOKENS, FREE, Solver
from pytest_alicebench.solvers.providers import Dialect, Options

if TYPE_CHECKING:
    from pytest_alicebench.money.purse import Bill, Role
    from pytest_alicebench.run.trial import Trial
    from pytest_alicebench.tasks import Task

# Providers explain tool use to the model in a prompt of their own.
TOOL_PROMPT_TOKENS = 1024


def completed(options: Options, dialect: type[Dialect]) -> Options:
    """The options with the model, address and key that the spec and the environment supply."""
    if not (model := options.model or options.target):
        raise BadInput(f'name the model: write {options.kind}:MODEL, or model = "MODEL" in the config')
    usual = os.environ.get(f"{dialect.variables}_BASE_URL", "").strip() or dialect.default_url
    url, key = options.base_url or usual, options.api_key
    # The vendor's key is not for a third party that merely speaks its dialect.
    if key is None and (url.rstrip("/") == usual.rstrip("/") or is_loopback(url)):
        key = os.environ.get(f"{dialect.variables}_API_KEY", "").strip()
    filled = dict(options) | {"model": model, "base_url": url, "api_key": key}
    return validate(Options, filled, f"the {dialect.variables}_ variables")


class Model(Solver):
    meters_itself = True

    def __init__(self, name: str, options: Options) -> None:
        dialect: type[Dialect] = find("solvers.providers", options.kind, "Provider")
        self.given = options
        self.roomier: dict[int, Model] = {}
        self.options = options = completed(options, dialect)
        self.dialect = dialect(options)
        url = self.dialect.url()
        self.endpoint = Endpoint(name, url, options)
        self.headers = self.dialect.headers() | {k.lower(): v for k, v in options.headers.items()}
        at_vendor = httpx2.URL(url).host == httpx2.URL(dialect.default_url).host
        self.lacks_key = at_vendor and not (options.api_key or options.headers)
        self.tariff = tariff(options.model, url, options)
        settings = {"model": options.model, "sampling": options.sampling, **self.endpoint.described}
        settings |= options.model_dump(include={"send_seed"}, exclude_defaults=True)
        settings |= options.attested | options.attested_tools
        price = self.tariff.price if self.tariff else None
        super().__init__(options.identity(name, pace="api", price=price, settings=settings))
        work.check_price(self.identity, options)

    def roomier_for(self, task: "Task") -> "Model | None":
        """This model with a longer reply, if the default would cut off an answer to the task."""
        tokens = task.reply_tokens
        if tokens <= self.options.max_tokens or "max_tokens" in self.given.model_fields_set:
            return None
        if tokens not in self.roomier:
            self.roomier[tokens] = Model(self.identity.name, self.given.but(max_tokens=tokens))
        return self.roomier[tokens]

    def estimate(self, task: "Task") -> tuple[int, float | None]:
        if roomier := self.roomier_for(task):
            return roomier.estimate(task)
        if task.environment and task.tool_loop:
            return work.estimate(self.identity, self.options, task, builtin.OWN_TOKENS)
        return super().estimate(task)

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        if roomier := self.roomier_for(trial.task):
            return roomier.solve(case, trial)
        if trial.task.environment and trial.task.tool_loop:
            return builtin.solve(self, case, trial)
        system = paragraphs(self.options.system_for(trial.task), self.options.instructions)
        reply = self.complete(Chat.of(case, system), trial)
        return Attempt(
            text=reply.text,
            truncated=reply.truncated,
            usage=reply.usage,
            cost_usd=reply.cost_usd,
            ttft_s=reply.ttft_s,
            tokens_per_s=reply.tokens_per_s,
            meta=reply.model_dump(include={"model", "stop_reason", "priced_by"}, exclude_none=True),
        )

    def complete(self, chat: Chat, account: Account, role: "Role" = "solver") -> Reply:
        """The model's next message. Every try is reserved and settled on the account."""
        body = self.dialect.body(chat)
        images = [image for message in chat.messages for image in message.images]
        # No token is shorter than a byte, but an image is not billed by its bytes.
        tokens = len(json.dumps(body, ensure_ascii=False).encode()) + TOOL_PROMPT_TOKENS * bool(chat.tools)
        tokens += sum(self.options.image_tokens - len(image.data) * 4 // 3 for image in images)
        ceiling = self.ceiling(tokens, self.options.max_tokens)
        return self.endpoint.retrying(
            account, lambda: account.bill(self.identity, ceiling, role), lambda bill: self.timed(body, bill)
        )

    def ceiling(self, input_tokens: int, output_tokens: int) -> float | None:
        """The most that a call of this size can cost, even if all of it is written to the cache."""
        if not self.tariff:
            return None
        most = Usage(input_tokens=input_tokens + FRAMING_TOKENS, output_tokens=output_tokens)
        tier = self.options.extra.get("service_tier")
        return max(
            self.tariff.cost(use, tier) for use in (most, most.but(cache_write_tokens=most.input_tokens))
        )

    def send(
        self,
        body: Any,
        bill: "Bill",
        read: Callable[[httpx2.Response], Reply],
        path: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """One HTTP call, which settles the bill or raises `Failure`."""
        if self.lacks_key:
            raise Failure("fatal", f"there is no key; set {self.dialect.variables}_API_KEY", free=True)
        url = path and self.dialect.url(path)
        with self.endpoint.open(body, {**self.headers, **(headers or {})}, url) as response:
            try:
                reply = self.priced(read(response))
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise Failure("broken", f"the reply is not in the API's format ({error!r})") from None
        bill.settle(reply.cost_usd)
        return reply

    def timed(self, body: Any, bill: "Bill") -> Reply:
        started, first = time.perf_counter(), None

        def watched(response: httpx2.Response) -> Iterator[Any]:
            nonlocal first
            for event in events(response):
                if first is None and self.dialect.is_output(event):
                    first = time.perf_counter()
                yield event

        reply = self.send(body, bill, lambda response: self.dialect.read(watched(response)))
        # Over the whole call, since reasoning tokens are made before the first one shows.
        speed = reply.usage and reply.usage.output_tokens / (time.perf_counter() - started)
        return reply.but(ttft_s=first and round(first - started, 4), tokens_per_s=speed and round(speed, 2))

    def priced(self, reply: Reply) -> Reply:
        if reply.cost_usd is not None:
            return reply.but(priced_by="provider")
        if not self.tariff or not (reply.usage or self.tariff.price == FREE):
            return reply
        cost = self.tariff.cost(reply.usage or Usage(), reply.tier, reply.long_cache_write_tokens)
        return reply.but(cost_usd=cost, priced_by=self.tariff.source)
