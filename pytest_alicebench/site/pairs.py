"""The comparisons that get a page: two runs, or two solvers of one run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, pairwise

from pytest_alicebench.records import grouped
from pytest_alicebench.scoring.experiments import Experiment, between
from pytest_alicebench.scoring.paired import Comparison, compare
from pytest_alicebench.scoring.scores import mean_points, points
from pytest_alicebench.site.boards import Board
from pytest_alicebench.site.runs import Entry

# Every two of this many latest entries are compared.
LATEST = 10


@dataclass(frozen=True)
class Pair:
    a: Entry
    b: Entry
    comparison: Comparison | None = None
    experiments: Sequence[Experiment] = ()

    @property
    def page(self) -> str:
        return f"compare-{self.a.id}-{self.b.id}.html"

    @property
    def matched(self) -> bool:
        return not (self.comparison and self.comparison.mismatches)

    @property
    def findings(self) -> dict[str, tuple[float, str]]:
        """Each benchmark's change, and what it amounts to."""
        if self.comparison:
            return {each.bench: (each.change, each.finding) for each in self.comparison.benches}
        return {each.bench: (each.change, each.verdict) for each in self.experiments}

    def regressions(self, board: Board) -> list[str]:
        fell = {each.bench for each in self.comparison.benches if each.fell} if self.comparison else ()
        return [bench.name for bench in board.benches if bench.name in fell]

    def links(self, bench: str, case: str) -> list[str]:
        """A's attempt and B's: the two seeds that show the change best."""
        old, new = (entry.side.graded.get(bench, {}).get(case) for entry in (self.a, self.b))
        if not (old and new):
            return []
        rose = mean_points(new) > mean_points(old)
        before, after = (min, max) if rose else (max, min)
        return [self.a.run.link(before(old, key=points)), self.b.run.link(after(new, key=points))]


def paired(a: Entry, b: Entry) -> Pair:
    if a.run is not b.run:
        return Pair(a, b, comparison=compare(a.side, b.side))
    known = [each for each in a.run.report.experiments if (each.solver_a, each.solver_b) == (a.name, b.name)]
    # The report's own experiments count a replay as free.
    if not known or a.replayed or b.replayed:
        known = list(between(a.run.plan, [*a.side.results, *b.side.results], a.name, b.name))
    return Pair(a, b, experiments=known)


def wanted(entries: Sequence[Entry], boards: Sequence[Board]) -> Iterator[tuple[Entry, Entry]]:
    for own in grouped(entries, lambda entry: entry.run).values():
        named = {entry.name: entry for entry in own}
        for each in own[0].run.report.experiments:
            if each.solver_a in named and each.solver_b in named:
                yield named[each.solver_a], named[each.solver_b]
    for board in boards:
        for history in board.histories():
            yield from pairwise(row.entry for row in history)
    for a, b in combinations(entries[-LATEST:], 2):
        if not (a.run is b.run and a.solver.selfcheck and b.solver.selfcheck):
            yield a, b


def all_pairs(entries: Sequence[Entry], boards: Sequence[Board]) -> dict[tuple[Entry, Entry], Pair]:
    """`entries` go from the oldest to the latest."""
    pairs = {}
    for a, b in dict.fromkeys(wanted(entries, boards)):
        trusted = a.run.bundle.trusted and b.run.bundle.trusted
        # A stranger's figures may be ones that no statistic can be made of.
        with suppress(*() if trusted else (ArithmeticError, ValueError, TypeError, AttributeError)):
            if a.results.keys() & b.results.keys() and (pair := paired(a, b)).findings:
                pairs[a, b] = pair
    return pairs
