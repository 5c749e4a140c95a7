"""Leaderboards. Only scores that were earned on the same terms share one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pytest_alicebench.names import AXES
from pytest_alicebench.plan import BenchPlan
from pytest_alicebench.records import digest, grouped
from pytest_alicebench.scoring.scores import Level, Score, ladder
from pytest_alicebench.scoring.sides import judging
from pytest_alicebench.site.runs import Entry

LEVELS = ("overall", "axis", "bench")
# With a version for each commit, the luckiest old one would otherwise lead for ever.
MOST_VERSIONS = 5


class Row(NamedTuple):
    entry: Entry
    score: Score
    rank: int | None = None
    superseded: bool = False

    @property
    def marks(self) -> list[str]:
        return self.entry.tags + ["superseded"] * self.superseded


@dataclass(frozen=True)
class Board:
    level: Level
    name: str
    terms: str
    benches: Sequence[BenchPlan]
    # The ranked ones come first.
    rows: Sequence[Row]

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank]

    @property
    def caption(self) -> str:
        first = self.rows[0]
        tiers = "/".join(dict.fromkeys(bench.tier for bench in self.benches))
        judges = ", ".join(judge.name for judge in first.entry.run.plan.judges)
        names = {bench.name for bench in self.benches}
        partial = any(score.name in names and score.checks.get("partial") for score in first.entry.scores)
        parts = [
            "partial: no judge saw the pages" * partial,
            f"{tiers} tier",
            f"{first.score.cases:,} case" + "s" * (first.score.cases != 1),
            "not the pinned data" * any(bench.data.pinned is False for bench in self.benches),
            judges and f"judged by {judges}",
            f"terms {self.terms[:6]}",
        ]
        return " · ".join(filter(None, parts))

    def histories(self) -> list[list[Row]]:
        """Each solver's sound runs, oldest first, whatever its version was."""
        sound = sorted((row for row in self.rows if not row.entry.marks), key=lambda r: r.entry.run.finished)
        return list(grouped(sound, lambda row: row.entry.name).values())


def counted(entry: Entry, score: Score) -> list[BenchPlan]:
    plan = entry.run.plan
    names = {score.name} if score.level == "bench" else plan.counted_in(score.name)
    return [plan.benches[name] for name in sorted(names & entry.results.keys())]


@cache
def bench_terms(entry: Entry, name: str) -> str:
    bench = entry.run.plan.benches[name]
    cases = {r.case: (bench.cases[r.case].digest, bench.cases[r.case].weight) for r in entry.results[name]}
    return digest(
        [name, bench.tier, bench.data.sha256, bench.format, bench.file_sha256, bench.options, cases]
    )


def terms(entry: Entry, score: Score) -> str:
    """A digest of all that can move a score, other than the solver and its number of seeds."""
    plan, benches = entry.run.plan, counted(entry, score)
    return digest(
        [
            [bench_terms(entry, bench.name) for bench in benches],
            [float(bench.weight) for bench in benches if score.level != "bench"],
            [(b.axis, float(plan.axis_weights.get(b.axis, 1))) for b in benches if score.level == "overall"],
            judging(plan),
            entry.run.report.harness.version,
        ]
    )


def placed(rows: Sequence[Row]) -> Iterator[Row]:
    """The latest sound run of each recent version of a solver is ranked. Equal scores share a rank."""
    rows = sorted(rows, key=lambda row: row.entry.run.finished, reverse=True)
    ranked: list[Row] = []
    for own in grouped((row for row in rows if not row.entry.marks), lambda row: row.entry.name).values():
        versions = grouped(own, lambda row: row.entry.solver.version)
        ranked += [latest for latest, *_ in versions.values()][:MOST_VERSIONS]
    ranked.sort(key=lambda row: -row.score.score)
    for row in ranked:
        yield row._replace(rank=1 + sum(other.score.score > row.score.score for other in ranked))
    entries = {row.entry for row in ranked}
    yield from (r._replace(superseded=not r.entry.marks) for r in rows if r.entry not in entries)


def all_boards(entries: Sequence[Entry]) -> list[Board]:
    rows = [Row(entry, score) for entry in entries for score in entry.scores]
    groups = grouped(rows, lambda row: (row.score.level, row.score.name, terms(row.entry, row.score)))
    boards = []
    for key, group in groups.items():
        own = list(placed(group))
        # The overall score of a single axis would only repeat it.
        benches = counted(own[0].entry, own[0].score)
        if key[0] != "overall" or len({bench.axis for bench in benches}) > 1:
            boards.append(Board(*key, benches, own))

    def order(board: Board) -> tuple[object, ...]:
        axis = min((AXES.index(bench.axis) for bench in board.benches), default=0)
        return LEVELS.index(board.level), axis, board.name, -len(board.ranked), -board.rows[0].score.cases

    return sorted(boards, key=order)


def ladders(boards: Sequence[Board]) -> Iterator[tuple[Entry, dict[str, float]]]:
    """The rungs of each entry that is ranked somewhere."""
    for entry in dict.fromkeys(row.entry for board in boards for row in board.ranked):
        if rungs := ladder(entry.run.plan, entry.scores, entry.name):
            yield entry, rungs
