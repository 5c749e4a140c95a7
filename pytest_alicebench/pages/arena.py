"""Blind matches between pages, each judged in both orders."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import fmean

from pytest_alicebench.calls.chat import Image
from pytest_alicebench.errors import AliceError
from pytest_alicebench.judges.opinion import Opinion, ask
from pytest_alicebench.judges.panel import self_judging
from pytest_alicebench.money.wallet import Wallet
from pytest_alicebench.pages import pictures
from pytest_alicebench.pages.entries import Entries, Entry
from pytest_alicebench.pages.standings import FILE, Clip, Match, Standings
from pytest_alicebench.scoring.ratings import Game, ratings

CONCURRENCY = 4
GRADES = {"first": 1, "tie": 0.5, "second": 0}
RUBRIC = """\
Two web pages were made for the request below. Images 1 and 2 are of the first page, and images 3 and 4 of \
the second: a still, then four frames over {seconds:g} seconds, in reading order, while a script used any \
keys and buttons that the request names. Which page better meets these points?

{points}

If they meet them equally, prefer the better composition, colour and detail. Words that merely name or \
praise a thing do not show it. The order of the pages means nothing."""

contact_sheet = cache(pictures.contact_sheet)


def needs_judge(a: Entry, b: Entry) -> bool:
    return bool(a.clip and b.clip) and a.clip != b.clip


def compare(wallet: Wallet, first: Entry, second: Entry) -> Opinion:
    brief = first.brief
    images = [
        data for each in (first, second) for data in (each.still, contact_sheet(each.clip, brief.seconds))
    ]
    rubric = RUBRIC.format(seconds=brief.seconds, points=brief.points)
    return ask(wallet, rubric, {"request": brief.prompt}, GRADES, [Image(data=data) for data in images])


def play(wallet: Wallet, a: Entry, b: Entry) -> Match:
    match = Match(
        bench=a.round.bench, case=a.round.case, seed=a.round.seed, a=a.solver, b=b.solver, score=None
    )
    if not needs_judge(a, b):
        reason = "the clips are the same" if a.clip and b.clip else "a page showed nothing"
        return match.but(score=(1 + bool(a.clip) - bool(b.clip)) / 2, reasons=(reason,))
    try:
        forward, backward = compare(wallet, a, b), compare(wallet, b, a)
    except AliceError as error:
        return match.but(reasons=(wallet.secrets.mask(str(error)),))
    orders = (forward.score, 1 - backward.score)
    return match.but(score=fmean(orders), orders=orders, reasons=(forward.reason, backward.reason))


def write_clips(entries: Entries, out: Path) -> Iterator[Clip]:
    """One side-by-side clip of each scene, from the first seed at which two pages show anything."""
    done: set[tuple[str, str]] = set()
    for (bench, case, _, _), rivals in entries.rounds().items():
        movies = {entry.solver: entry.clip for entry in rivals if entry.clip}
        if len(movies) > 1 and (bench, case) not in done:
            done.add((bench, case))
            file = re.sub(r"[^\w-]", "_", f"{bench}-{case}") + ".mp4"
            (out / file).write_bytes(pictures.side_by_side(movies))
            yield Clip(bench=bench, case=case, solvers=tuple(movies), file=file)


def hold(wallet: Wallet, entries: Entries, pairs: Sequence[tuple[Entry, Entry]], out: Path) -> Standings:
    clips = tuple(write_clips(entries, out))
    with ThreadPoolExecutor(wallet.settings.concurrency or CONCURRENCY) as pool:
        try:
            matches = tuple(pool.map(lambda pair: play(wallet, *pair), pairs))
        except KeyboardInterrupt:
            wallet.halt("the arena was interrupted")
            raise
    games = [Game(f"{m.bench}/{m.case}", m.a, m.b, m.score) for m in matches if m.score is not None]
    flips = [len(set(match.orders)) > 1 for match in matches if match.orders]
    judges = tuple(wallet.secrets.redact(judge.identity) for judge in wallet.judges)
    standings = Standings(
        complete=len(games) == len(matches),
        ratings=tuple(ratings(games)),
        flip_rate=fmean(flips) if flips else None,
        matches=matches,
        clips=clips,
        judges=judges,
        bundles=tuple(entries.fingerprints),
        cost_usd=wallet.cost_usd,
        notes=tuple(self_judging(entries.solvers.values(), judges)),
    )
    (out / FILE).write_text(standings.model_dump_json(indent=1), "utf-8")
    return standings
