"""What the controller settles before the first item: the gates, the shard, the approval and the folder."""

from pytest_alicebench import bundles
from pytest_alicebench.config import Settings
from pytest_alicebench.money import economy
from pytest_alicebench.money.purse import Purse
from pytest_alicebench.plan import Proposal
from pytest_alicebench.run import gating, shards
from pytest_alicebench.run.folder import RunFolder


def amend(proposal: Proposal, settings: Settings, *, listing: bool) -> Proposal:
    """Only the controller has the baseline and the trusted keys."""
    if proposal.plan.items and not listing:
        gates = gating.prepare(proposal.plan, settings, proposal.collected)
        proposal = proposal.but(plan=proposal.plan.but(gates=gates))
    return shards.narrow(proposal, *settings.shard) if settings.shard else proposal


def open_run(proposal: Proposal, settings: Settings) -> tuple[list[str], Purse, RunFolder]:
    """Raises `BadInput` if the run may not start. Otherwise its notices, its money and its folder."""
    notices = economy.permit(proposal.estimates, settings)
    bundles.signing_key()  # A bad key must not be found after the money is spent.
    folder = RunFolder(settings, proposal.plan)
    return notices, Purse(settings, sum(charge.counted for charge in folder.all_charges())), folder
