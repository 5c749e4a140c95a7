"""Paid calls over HTTP, to models and to agents."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from pytest_alicebench.config import Settings
    from pytest_alicebench.money.purse import Bill, Role
    from pytest_alicebench.solvers import Identity, Solver


class Account(Protocol):
    """Whom a call is made for: a `Trial` within a run, and a `Wallet` outside one."""

    @property
    def settings(self) -> "Settings": ...

    @property
    def judges(self) -> Sequence["Solver"]: ...

    def bill(
        self, payer: "Identity", ceiling: float | None, role: "Role" = ...
    ) -> AbstractContextManager["Bill"]: ...

    def halt(self, reason: str) -> None: ...

    def slow_down(self) -> None: ...

    def attach(self, name: str, data: bytes) -> None: ...
