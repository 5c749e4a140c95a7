"""Pays for judge calls outside a pytest run, under the same gate, budget and daily limit."""

from collections.abc import Iterator
from contextlib import contextmanager

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.judges.opinion import NO_JUDGE
from pytest_alicebench.judges.panel import choose_judges
from pytest_alicebench.money.economy import Estimate, permit
from pytest_alicebench.money.purse import Bill, Charge, Purse, Role
from pytest_alicebench.records import Key, total
from pytest_alicebench.secrets import Secrets
from pytest_alicebench.solvers import FREE, Identity


class Wallet:
    """An `Account` for a command. It is thread-safe. Call `permit` before the first call."""

    def __init__(self, settings: Settings, purpose: str) -> None:
        self.settings, self.purpose = settings, purpose
        self.judges = choose_judges(settings)
        if not self.judges:
            raise BadInput(NO_JUDGE)
        self.secrets = Secrets(settings)
        self.purse = Purse(settings)
        self.charges: list[Charge] = []

    def estimates(self, calls: int, tokens: int, tier: str = "tiny") -> list[Estimate]:
        """For so many calls to each judge, of at most so many input tokens."""
        lines = []
        for judge in self.judges:
            each, payer = judge.identity.ceiling(tokens), f"judge {judge.identity.name}"
            usd = each and each * calls
            lines.append(
                Estimate(bench=self.purpose, tier=tier, payer=payer, items=calls, calls=calls, usd=usd)
            )
        return lines

    def permit(self, calls: int, tokens: int, tier: str = "tiny") -> list[str]:
        """The economy gate: raises `BadInput`, or returns notices. Any other tier needs approval if paid."""
        return permit(self.estimates(calls, tokens, tier), self.settings)

    @property
    def cost_usd(self) -> float | None:
        return total(charge.reported for charge in self.charges)

    @contextmanager
    def bill(self, payer: Identity, ceiling: float | None, role: Role = "judge") -> Iterator[Bill]:
        bill = Bill()
        if self.purse.stopped:
            raise NotRun(self.purse.stopped)
        if payer.price == FREE:
            yield bill
            return
        key = Key(self.purpose, "", payer.name, 0)
        ticket, _ = self.purse.reserve(Charge(key=key, role=role, payer=payer.name, ceiling=ceiling))
        try:
            yield bill
        finally:
            if charge := self.purse.settle(ticket, bill.cost, not bill.settled):
                self.charges.append(charge)

    def halt(self, reason: str) -> None:
        self.purse.stop(self.secrets.mask(reason))

    def slow_down(self) -> None:
        """A command has few calls in flight, and each of them backs off by itself."""

    def attach(self, name: str, data: bytes) -> None:
        """There is no bundle to put it in."""
