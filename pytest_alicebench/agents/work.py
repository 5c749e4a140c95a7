"""One agent's work on one attempt: its steps, working time and money, and how it came to stop."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from pytest_alicebench.agents.options import AgentOptions
from pytest_alicebench.agents.trajectory import Trajectory
from pytest_alicebench.calls import Account
from pytest_alicebench.calls.chat import Reply
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.records import Attempt
from pytest_alicebench.solvers import Identity

if TYPE_CHECKING:
    from pytest_alicebench.money.purse import Bill, Role
    from pytest_alicebench.tasks import Task

OVERFLOW = re.compile(
    r"prompt is too long|input token count|context[ _](length|window|size|limit)", re.IGNORECASE
)
# What the estimate assumes: each step adds this much to the prompt, up to a usual context window.
GROWTH_TOKENS, WINDOW_TOKENS = 4000, 200_000


class OutOf(Exception):
    """The agent reached the limit that this names. It stops, and its workspace is judged."""


class Work:
    """Thread-safe, since an agent may call its model from several places at once."""

    def __init__(self, identity: Identity, account: Account, options: AgentOptions, seconds: float) -> None:
        self.account, self.options = account, options
        self.trajectory = Trajectory(identity)
        self.deadline = time.monotonic() + seconds
        self.changed = threading.Condition()
        self.steps = self.in_flight = 0
        self.spent = 0.0
        # The limit that stopped the agent, or the failure that did, which was none of its doing.
        self.limit: str | None = None
        self.failure: Exception | None = None
        # Why the last request was turned down. An agent can get over that by asking differently.
        self.setback: Exception | None = None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def overdue(self) -> bool:
        """A call in flight may be backing off, which is known only when it returns."""
        return not self.in_flight and self.seconds_left <= 0

    def stop(self, limit: str) -> OutOf:
        self.limit = self.limit or limit
        return OutOf(self.limit)

    def step(self, call: Callable[[Account], Reply]) -> Reply:
        """Make one model call within the limits. Only its last try counts as working time."""
        with self.changed:
            if self.failure:
                raise self.failure
            if self.limit or self.seconds_left <= 0:
                raise self.stop("time_limit_s")
            if self.steps >= self.options.max_steps:
                raise self.stop("max_steps")
            self.steps += 1
            self.in_flight += 1
        tab = Tab(self)
        try:
            reply = call(cast(Account, tab))
            with self.changed:
                self.trajectory.replied(reply)
                self.setback = None
            return reply
        finally:
            with self.changed:
                self.deadline += tab.last_try - tab.opened
                self.in_flight -= 1
                self.changed.notify_all()

    def attempt(self) -> Attempt:
        """What came of the work. Raises if the provider or the budget ended it."""
        outgrown = self.trajectory.replies and OVERFLOW.search(str(self.setback))
        if outgrown:
            self.stop("context window")
        if failure := self.failure or (None if outgrown else self.setback):
            raise failure
        if self.limit == "max_cost_usd" and not self.trajectory.replies:
            raise NotRun("the first call could cost more than max_cost_usd; raise that, or lower max_tokens")
        return self.trajectory.attempt().but(timed_out=self.limit)


class Tab:
    """The account for one step, which also holds each try to the attempt's own cost limit."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.opened = self.last_try = time.monotonic()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.work.account, name)

    @contextmanager
    def bill(self, payer: Identity, ceiling: float | None, role: "Role" = "solver") -> Iterator["Bill"]:
        work, held = self.work, ceiling or 0
        with work.changed:
            if work.options.max_cost_usd and work.spent + held > work.options.max_cost_usd:
                raise work.stop("max_cost_usd")
            work.spent += held
        with work.account.bill(payer, ceiling, role) as bill:
            self.last_try = time.monotonic()
            yield bill
        with work.changed:
            work.spent += 0 if bill.cost is None else bill.cost - held


def check_price(identity: Identity, options: AgentOptions) -> None:
    if options.max_cost_usd and identity.price is None:
        raise BadInput(f"{identity.name} has max_cost_usd but no known price; set price = [IN, OUT]")


def estimate(
    identity: Identity, options: AgentOptions, task: "Task", own_tokens: int
) -> tuple[int, float | None]:
    """Calls and dollars for an item in which the agent takes every step. `own_tokens` is its own prompt."""
    first = own_tokens + len((task.case.prompt + options.instructions).encode())
    read = sum(min(first + step * GROWTH_TOKENS, WINDOW_TOKENS) for step in range(options.max_steps))
    cost = identity.cost(read, options.max_steps * (identity.max_tokens or 0))
    return options.max_steps * task.turns, cost and min(cost, options.max_cost_usd or cost) * task.turns
