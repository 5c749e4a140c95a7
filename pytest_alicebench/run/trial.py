"""One item while it runs: what solvers and judges work through."""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Semaphore
from typing import Any

import pytest

from pytest_alicebench import cache
from pytest_alicebench.collection.items import Item
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.fixtures import SandboxFixture
from pytest_alicebench.money.purse import Bill, Charge, Role
from pytest_alicebench.records import Attempt, Case, Verdict
from pytest_alicebench.registry import find
from pytest_alicebench.run.assertions import AssertionWatch
from pytest_alicebench.run.coordinator import Claim, Coordinator
from pytest_alicebench.sandboxes import Backend, Environment, Sandbox
from pytest_alicebench.sandboxes.choice import choose
from pytest_alicebench.secrets import Secrets
from pytest_alicebench.solvers import FREE, Identity, Solver


@dataclass(frozen=True)
class Services:
    """What all the trials of one worker share."""

    settings: Settings
    coordinator: Coordinator
    secrets: Secrets
    cpu: Semaphore
    # The solvers named by `--alice-judge`, whose models judge.
    judges: Sequence[Solver]
    attested: set[str] = field(default_factory=set)
    # Benchmarks that turned out to have no judge, each with the reason. Nothing more is paid for them.
    unjudged: dict[str, str] = field(default_factory=dict)


class Trial:
    def __init__(self, item: Item, claim: Claim, services: Services, watch: AssertionWatch) -> None:
        self.key = item.key
        self.task = item.task
        self.solver = item.solver
        self.private = item.loaded.bench.private
        self.options: Any = item.loaded.options
        self.services = services
        self.settings = services.settings
        self.judges = services.judges
        # Hold this around CPU-bound judging, so that load causes no false time-outs.
        self.cpu = services.cpu
        self.cleanup = ExitStack()
        self.watch = watch
        self.stored = () if item.task.live else claim.attempts
        self.prompts: list[str] = []
        self.attempts: list[Attempt] = []
        self.verdicts: list[Verdict] = []
        # The last verdict was only one term of an assertion, which has the last word.
        self.weighed = False
        self.artifacts: dict[str, str] = {}
        # The solver's and the judge's last failure, which stands even if the body catches it.
        self.faults: dict[str, Exception] = {}
        self.sandbox_override: Any = None
        self._workspace: Sandbox | None = None
        self._solving = False
        # How often a conftest's `solver` has called the one that it wraps.
        self.delegated = 0

    @property
    def backend(self) -> Backend:
        return choose(self.settings.sandbox)

    def attest(self, environment: Environment) -> Environment:
        """Apply the user's changed limits, and record the sandbox for the bundle."""
        changed = self.settings.limits.model_dump(exclude_unset=True)
        environment = environment.but(limits=environment.limits.but(**changed))
        if (name := environment.model_dump_json()) not in self.services.attested:
            self.services.coordinator.attest(self.services.secrets.mask(self.backend.describe(environment)))
            self.services.attested.add(name)
        return environment

    def open(self, environment: Environment) -> Sandbox:
        """A new sandbox, which is closed when the item ends at the latest."""
        sandbox = self.backend.open(self.attest(environment))
        self.cleanup.callback(sandbox.close)
        return sandbox

    @property
    def sandbox(self) -> Sandbox:
        """The solver's workspace."""
        if self._workspace is None:
            with self.watch.paused():
                sandbox = self.open(self.solver.equip(self.task.workspace(self), self))
                self.task.prepare(sandbox)
            self._workspace = sandbox
        return self._workspace

    def solver_sandbox(self) -> Any:
        """What a Python solver is handed: the workspace, if the case has one."""
        return self.sandbox_override or (SandboxFixture() if self.task.environment else None)

    def release(self) -> None:
        """Destroy the solver's workspace."""
        if self._workspace is not None:
            self._workspace.close()
            self._workspace = None

    def attach(self, name: str, data: bytes) -> None:
        encoded = base64.b64encode(self.services.secrets.mask(data)).decode()
        self.artifacts[name] = self.services.coordinator.attach(self.key.bench, name, encoded)

    @contextmanager
    def bill(self, payer: Identity, ceiling: float | None, role: Role = "solver") -> Iterator[Bill]:
        """Wrap one call. Raises `NotRun` if the money is spent or the run has stopped.

        A bill that is left unsettled, as by a broken stream, stays charged at its ceiling.
        """
        bill, coordinator = Bill(), self.services.coordinator
        if payer.price == FREE:
            yield bill
            return
        if reason := self.services.unjudged.get(self.key.bench):
            raise NotRun(reason)
        charge = Charge(key=self.key, role=role, payer=payer.name, ceiling=ceiling, firm=payer.pace == "api")
        ticket = coordinator.reserve(charge)
        try:
            yield bill
        finally:
            coordinator.settle(ticket, bill.cost, not bill.settled)

    def halt(self, reason: str) -> None:
        """Start no more calls in this run, as after a refused key."""
        if self.private:  # A provider may quote the request, and every unfinished item repeats the reason.
            reason = f"a provider refused a call of {self.key.bench}; its trace in the run's folder says why"
        self.services.coordinator.stop(self.services.secrets.mask(reason))

    def slow_down(self) -> None:
        """Lower the run's concurrency, as after a rate limit."""
        self.services.coordinator.slow_down(self.key.solver)

    def solve(self, case: Case, using: Callable[[], Attempt] | None = None) -> Attempt:
        """The next attempt: a stored one if there is one, else the solver's, which is stored at once."""
        ask = using or (lambda: self.solver.solve(case, self))
        if self._solving:  # A conftest's `solver` is calling the one that it wraps.
            self.delegated += 1
            return ask()
        self.prompts.append(case.prompt)
        if len(self.attempts) < len(self.stored):
            attempt = self.stored[len(self.attempts)]
        else:
            content = None if using else self._cache_content(case)
            if cached := content and cache.get(Attempt, content):
                attempt = cached.but(cost_usd=0.0, meta=cached.meta | {"cached": True})
            else:
                with self._calling("solver"):
                    attempt = self._new_attempt(case, ask)
            masked = self.services.secrets.redact(attempt)
            self.services.coordinator.store(self.key, len(self.attempts), masked)
            if content and not (cached or attempt.timed_out) and masked == attempt:
                cache.put(content, attempt)
        self.attempts.append(attempt)
        self.watch.arm()
        return attempt

    def _cache_content(self, case: Case) -> list[Any] | None:
        """All that decides a reply, if it may come from the cache."""
        identity = self.solver.identity
        if not self.settings.cache or identity.pace == "local" or self.task.live or not self.task.cacheable:
            return None
        # An agent can change behind the same address, and a gate exists to notice that.
        if self.settings.gated and identity.pace == "agent":
            return None
        solver = identity.model_dump(mode="json", exclude={"price"})
        project = str(self.settings.root) if identity.pace == "agent" else None
        return [project, solver, self.task.digest, case.model_dump(mode="json"), len(self.attempts)]

    def _new_attempt(self, case: Case, ask: Callable[[], Attempt]) -> Attempt:
        identity = self.solver.identity
        self._solving = True
        try:
            if self.solver.meters_itself:
                attempt = ask()
            else:
                ceiling = identity.price and identity.ceiling(len(case.model_dump_json().encode()))
                with self.bill(identity, ceiling) as bill:
                    attempt = identity.priced(ask())
                    bill.settle(attempt.cost_usd)
        finally:
            self._solving = False
        if self._workspace is not None and self.task.environment:
            attempt = self.task.capture(self._workspace, attempt)
        return self.services.secrets.redact(attempt, keys_only=True)

    def judge(self, name: str, case: Case, attempt: Attempt, /, *args: Any, **options: Any) -> Verdict:
        if case.id != self.task.case.id:
            raise Fault(f"judge.{name} was given the case {case.id!r} in the item of {self.task.case.id!r}")
        if not isinstance(attempt, Attempt):
            raise Fault(
                f"judge.{name} takes the Attempt that solver.solve returns, not {type(attempt).__name__}"
            )
        judge = find("judges", name, "judge")
        # A judge's annotation says which tasks it takes.
        if isinstance(kind := judge.__annotations__.get("task"), type) and not isinstance(self.task, kind):
            format = kind.__module__.rpartition(".")[2]
            raise Fault(f'judge.{name} cannot judge these cases; add format="{format}" to the bench marker')
        with self._calling("judge"):
            verdict: Verdict = judge(self.task, attempt, self, *args, **options)
            self.watch.seen = True
        self.verdicts.append(verdict)
        self.weighed = not verdict.passed and self.watch.weighing()
        return verdict

    @contextmanager
    def _calling(self, role: str) -> Iterator[None]:
        try:
            with self.watch.paused():
                yield
        except (AssertionError, pytest.fail.Exception) as error:
            self.faults[role] = Fault(f"an assertion failed inside the {role}: {error}")
            raise self.faults[role] from error
        except Exception as error:
            self.faults[role] = error
            raise
        self.faults.pop(role, None)
