"""Reserves the most that a call can cost before it is made, under the budget and the daily limit."""

import threading
from dataclasses import dataclass
from typing import Literal

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import NotRun
from pytest_alicebench.money.ledger import SLACK, Ledger
from pytest_alicebench.records import Key, Record

Role = Literal["solver", "judge"]


class Charge(Record):
    """One paid call. Until it is settled, it costs its ceiling."""

    key: Key
    role: Role
    payer: str
    # None when the price is unknown.
    ceiling: float | None
    # A model's ceiling can be relied on. An agent's is only its owner's guess.
    firm: bool = True
    cost: float | None = None
    settled: bool = False

    @property
    def reported(self) -> float | None:
        return self.cost if self.settled else self.ceiling

    @property
    def counted(self) -> float:
        """What the limits hold against it."""
        return self.cost if self.cost is not None else self.ceiling or 0


@dataclass
class Bill:
    cost: float | None = None
    settled: bool = False

    def settle(self, cost: float | None) -> None:
        """Say what the call cost: 0 if it was refused or never sent, None if nobody knows."""
        self.cost, self.settled = cost, True


class Purse:
    def __init__(self, settings: Settings, spent: float = 0) -> None:
        self.settings = settings
        self.ledger = Ledger()
        self.changed = threading.Condition()
        self.committed = spent
        self.stopped: str | None = None
        self.tickets = 0
        # Ticket to the charge and its row in the ledger.
        self.open: dict[int, tuple[Charge, int | None]] = {}
        # Per payer, the dearest call that cost more than we thought possible.
        self.surprises: dict[str, float] = {}

    def reserve(self, charge: Charge) -> tuple[int, Charge]:
        """Wait while calls in flight may yet free enough money; else refuse."""
        with self.changed:
            while not self.stopped:
                if surprise := self.surprises.get(charge.payer):
                    charge = charge.but(ceiling=max(charge.ceiling or 0, surprise))
                refusal, row = self._try(charge)
                if not refusal:
                    self.tickets += 1
                    self.open[self.tickets] = charge, row
                    self.committed += charge.counted
                    return self.tickets, charge
                if not any(other.counted for other, _ in self.open.values()):
                    raise NotRun(refusal)
                self.changed.wait()
        raise NotRun(f"{self.stopped}; continue with --alice-resume")

    def _try(self, charge: Charge) -> tuple[str | None, int | None]:
        budget, daily = self.settings.budget, self.settings.daily_limit_usd
        # An agent or a router can charge more than its ceiling, so its first call goes alone.
        untried = charge.payer not in self.surprises and (budget is not None or not charge.firm)
        if untried and any(other.payer == charge.payer and other.counted for other, _ in self.open.values()):
            return "its first call is still out", None
        # One figure, so that the items that it stops share a reason.
        spent = f"is spent, or cannot cover a call that may cost about ${float(f'{charge.counted:.1g}'):g}"
        if budget is not None and self.committed + charge.counted > budget + SLACK:
            return f"the budget of ${budget:g} {spent}; raise --alice-budget, and add --alice-resume", None
        if charge.ceiling is None:
            return None, None
        if row := self.ledger.charge(charge.ceiling, daily):
            return None, row
        return f"the daily limit of ${daily:g} {spent}; raise daily_limit_usd, or resume tomorrow", None

    def settle(self, ticket: int, cost: float | None, lost: bool) -> Charge | None:
        """Close a reservation. A lost call, whose usage never arrived, stays charged at its ceiling."""
        with self.changed:
            if ticket not in self.open:
                return None
            reserved, row = self.open.pop(ticket)
            charge = reserved if lost else reserved.but(cost=cost, settled=True)
            self.committed += charge.counted - reserved.counted
            if charge.counted:
                surprise = charge.counted if charge.counted > reserved.counted else 0
                self.surprises[charge.payer] = max(surprise, self.surprises.get(charge.payer, 0))
            self.changed.notify_all()
            try:
                if row:
                    self.ledger.correct(row, charge.counted)
                elif charge.counted:
                    self.ledger.charge(charge.counted)
            except NotRun as error:  # The reply that was just paid for must still be stored.
                self.stopped = str(error)
            return charge

    def abandon(self, keys: list[Key]) -> None:
        """These items' worker died."""
        with self.changed:
            for ticket in [ticket for ticket, (charge, _) in self.open.items() if charge.key in keys]:
                self.settle(ticket, None, lost=True)

    def stop(self, reason: str) -> None:
        with self.changed:
            self.stopped = self.stopped or reason
            self.changed.notify_all()
