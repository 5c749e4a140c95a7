from collections.abc import Iterator
from pathlib import Path

import click

from pytest_alicebench.cli._judging import with_judge_settings
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.money.economy import APPROVE, describe
from pytest_alicebench.money.wallet import Wallet
from pytest_alicebench.pages import programs
from pytest_alicebench.pages.entries import Entries
from pytest_alicebench.pages.standings import Standings
from pytest_alicebench.solvers.model import Model
from pytest_alicebench.text import aligned, dollars, printable

PICTURES, RUBRIC_TOKENS = 4, 4_000


@click.command()
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", default="arena", show_default=True, type=click.Path(path_type=Path), metavar="DIR")
@with_judge_settings
def command(settings: Settings, bundles: tuple[Path, ...], out: Path) -> None:
    """Rate the solvers of visual runs by blind matches, on the Elo scale.

    Writes arena.json and a side-by-side MP4 of each scene into DIR, which must be new or empty.
    Without approval it prints the plan and exits 4. It exits 6 if a match got no verdict.
    """
    programs.libraries()
    programs.ffmpeg()
    from pytest_alicebench.pages import arena  # It needs those libraries.

    entries = Entries(bundles)
    pairs = entries.pairs()
    wallet = Wallet(settings, "arena")
    calls = 2 * sum(arena.needs_judge(*pair) for pair in pairs)
    picture = max(each.options.image_tokens for each in wallet.judges if isinstance(each, Model))
    tokens = PICTURES * picture + RUBRIC_TOKENS
    if "approve" not in settings.flags:
        plan = describe(wallet.estimates(calls, tokens, "full"))
        raise BadInput("\n".join([f"the arena needs approval; {APPROVE}", "", *plan]))
    for notice in wallet.permit(calls, tokens, "full"):
        click.echo(notice)
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise BadInput(f"{out} is not empty; give a new folder with --out=DIR")
        standings = arena.hold(wallet, entries, pairs, out)
    except OSError as error:
        raise BadInput(f"cannot write to {out} ({error.strerror}); give another --out=DIR") from None
    click.echo(printable("\n".join([*summary(standings), f"Written to {out}"])))
    raise click.exceptions.Exit(0 if standings.complete else 6)


def summary(standings: Standings) -> Iterator[str]:
    rows = [
        [
            r.solver,
            f"{r.rating:.0f}",
            "{:.0f} to {:.0f}".format(*r.ci95),
            *map(str, (r.wins, r.ties, r.losses)),
        ]
        for r in standings.ratings
    ]
    yield from (*aligned([["solver", "rating", "95% CI", "won", "tied", "lost"], *rows]), "")
    if standings.flip_rate is not None:
        judged = sum(bool(match.orders) for match in standings.matches)
        yield f"flip rate: {standings.flip_rate:.0%} of {judged} judged matches changed with the order"
    yield from (f"warning: {note}" for note in standings.notes)
    if open_matches := [match for match in standings.matches if match.score is None]:
        yield f"incomplete: {len(open_matches)} matches got no verdict ({open_matches[0].reasons[0]})"
    yield f"cost: {dollars(standings.cost_usd)}"
