"""What a run is estimated to cost, and whether it may start unasked."""

from collections.abc import Sequence

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Record, total
from pytest_alicebench.text import aligned, dollars

MICRO_USD = 2
MICRO_ATTEMPTS = 50
APPROVE = "add --alice-approve, or --alice-budget=USD to cap it"


class Estimate(Record):
    """The most that one solver or judge can spend on one benchmark."""

    bench: str
    tier: str
    payer: str
    items: int
    calls: int
    usd: float | None


def describe(estimates: Sequence[Estimate]) -> list[str]:
    rows = [[e.bench, e.tier, e.payer, str(e.items), str(e.calls), dollars(e.usd)] for e in estimates]
    calls, usd = sum(e.calls for e in estimates), total(e.usd for e in estimates)
    headings = ["benchmark", "tier", "solver or judge", "items", "calls", "estimated cost"]
    return aligned([headings, *rows, ["total, at most", "", "", "", str(calls), dollars(usd)]])


def permit(estimates: Sequence[Estimate], settings: Settings) -> list[str]:
    """Refuse a run that needs approval and lacks it. Otherwise return the notices that it deserves."""
    paid = [estimate for estimate in estimates if estimate.usd != 0]
    unpriced = [estimate for estimate in paid if estimate.usd is None]
    names = ", ".join(dict.fromkeys(estimate.payer for estimate in unpriced))
    remedy = "add --alice-approve, or give --alice-price=IN,OUT (0,0 means free)" if unpriced else APPROVE
    if unpriced and settings.budget is not None:
        refusal = f"the price of {names} is unknown, so no budget can hold; give --alice-price=IN,OUT"
    elif "approve" in settings.flags:
        refusal = ""
    elif any(estimate.tier != "tiny" for estimate in paid):
        refusal = f"a paid small or full tier needs approval; {remedy}"
    elif sum(estimate.usd or 0 for estimate in paid) >= MICRO_USD:
        refusal = f"a run that may cost ${MICRO_USD} or more needs approval; {remedy}"
    elif sum(estimate.items for estimate in unpriced) > MICRO_ATTEMPTS:
        refusal = f"more than {MICRO_ATTEMPTS} attempts at an unknown price need approval; {remedy}"
    else:
        refusal = ""
    if refusal:
        raise BadInput("\n".join([refusal, "", *describe(estimates)]))
    return [f"alicebench: the price of {names} is unknown, so no cap applies (see --alice-price)"] * bool(
        unpriced
    )
