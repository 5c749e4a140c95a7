"""Splits a plan over the jobs of a CI matrix."""

from collections.abc import Iterable

from pytest_alicebench.plan import Proposal, Shard
from pytest_alicebench.records import Key, digest

NOTE = "This is shard "


def items_digest(items: Iterable[Key]) -> str:
    return digest(sorted(items))


def narrow(proposal: Proposal, index: int, count: int) -> Proposal:
    """Cases are dealt out in turn, each with all its solvers and seeds."""
    items = proposal.plan.items
    mine = set(sorted({key[:2] for key in items})[index - 1 :: count])
    kept = [position for position, key in enumerate(items) if key[:2] in mine]
    shard = Shard(index=index, count=count, items_sha256=items_digest(items))
    note = f"{NOTE}{index} of {count}: {len(kept)} of {len(items)} items. Gates wait for `alicebench merge`."
    return proposal.but(
        plan=proposal.plan.but(items=tuple(items[position] for position in kept), shard=shard),
        node_ids=tuple(proposal.node_ids[position] for position in kept),
        inline=frozenset(new for new, position in enumerate(kept) if position in proposal.inline),
        header=(*proposal.header, f"alicebench: {note}"),
        notes=(note, *proposal.notes),
    )
