"""Where the points of each chart go. The templates draw them as SVG."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import dist, expm1, log1p
from typing import NamedTuple

from pytest_alicebench.site.boards import Board, Row
from pytest_alicebench.site.pairs import Pair
from pytest_alicebench.site.runs import Entry
from pytest_alicebench.text import dollars

LEFT, RIGHT, TOP, BOTTOM = 44, 440, 14, 184
# The size of a label's letters, which are monospaced, and the room around a point.
LETTER, LINE, GAP = 6.1, 13, 8


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def meets(self, other: "Box") -> bool:
        level = self.y < other.y + other.height and other.y < self.y + self.height
        return level and self.x < other.x + other.width and other.x < self.x + self.width


class Point(NamedTuple):
    x: float
    y: float
    row: Row
    link: str
    regressions: Sequence[str] = ()


class Chart(NamedTuple):
    # One series for each solver.
    series: Sequence[Sequence[Point]]
    lines: Sequence[Sequence[Point]]
    ticks: Sequence[tuple[float, str]]
    labels: Sequence[tuple[Point, Box, str]] = ()


def across(share: float) -> float:
    return round(LEFT + 12 + share * (RIGHT - LEFT - 24), 1)


def up(score: float) -> float:
    return round(BOTTOM - score / 100 * (BOTTOM - TOP), 1)


def frontier(points: Sequence[Point]) -> list[Point]:
    """The points that nothing beats on both score and cost, cheapest first."""
    best: list[Point] = []
    for point in sorted(points, key=lambda point: (cost_of(point.row), -point.row.score.score)):
        if not best or point.row.score.score > best[-1].row.score.score or ties(point.row, best[-1].row):
            best.append(point)
    return best


def ties(one: Row, other: Row) -> bool:
    return (one.score.score, cost_of(one)) == (other.score.score, cost_of(other))


def cost_of(row: Row) -> float:
    """Per attempt, so that more seeds do not look dearer."""
    return round((row.score.cost_usd or 0) / max(1, row.score.items), 12)


def short_names(entries: Sequence[Entry]) -> Iterator[str]:
    """Each without its provider, folders and version, unless it takes those to tell it from another."""
    uses = Counter(entry.name for entry in entries)
    short = {name: name.split(":", 1)[-1].rpartition("/")[2] or name for name in uses}
    shared = Counter(short.values())
    for entry in entries:
        name = short[entry.name] if shared[short[entry.name]] == 1 else entry.name
        yield f"{name} {entry.solver.short_version}".rstrip() if uses[entry.name] > 1 else name


def labels(points: Sequence[Point]) -> Iterator[tuple[Point, Box, str]]:
    """Each name beside its point, if there is room. The legend has them all."""
    taken = [Box(point.x - GAP + 1, point.y - GAP + 1, 2 * GAP - 2, 2 * GAP - 2) for point in points]
    waiting = dict(enumerate(short_names([point.row.entry for point in points])))
    for drop, leftward in product((-LINE / 2, GAP, -GAP - LINE), (False, True)):
        for number, text in list(waiting.items()):
            point, width = points[number], LETTER * len(text)
            left = point.x - GAP - width if leftward else point.x + GAP
            box = Box(round(left, 1), round(point.y + drop, 1), width, LINE)
            inside = LEFT <= box.x <= RIGHT - width and 0 <= box.y <= BOTTOM - LINE
            # A name is read as that of the point nearest to its end.
            end = point.x + (-GAP if leftward else GAP), box.y + LINE / 2
            nearest = min(dist(end, (each.x, each.y)) for each in points) == dist(end, (point.x, point.y))
            if inside and nearest and not any(map(box.meets, taken)):
                taken.append(box)
                yield point, box, waiting.pop(number)


def score_against_cost(board: Board) -> Chart | None:
    """Prices differ a hundredfold, so the scale is logarithmic. It is shifted to make room for 0."""
    rows = [row for row in board.ranked if row.score.cost_usd is not None]
    if not rows:
        return None
    least = min(filter(None, map(cost_of, rows)), default=1)
    span = log1p(max(map(cost_of, rows)) / least)
    points = [
        Point(across(span and log1p(cost_of(r) / least) / span), up(r.score.score), r, r.entry.run.page)
        for r in rows
    ]
    ticks = [
        (across(share), dollars(least * expm1(share * span))) for share in ((0, 0.5, 1) if span else (0,))
    ]
    return Chart([[point] for point in points], [frontier(points)], ticks, list(labels(points)))


def over_time(board: Board, pairs: Mapping[tuple[Entry, Entry], Pair]) -> Chart | None:
    """Runs are evenly spaced, in the order in which they finished."""
    histories = board.histories()
    if all(len(history) < 2 for history in histories):
        return None
    times = sorted({row.entry.run.finished for history in histories for row in history})
    places = {time: across(n / max(1, len(times) - 1)) for n, time in enumerate(times)}

    def point(earlier: Row | None, row: Row) -> Point:
        pair = pairs.get((earlier.entry, row.entry)) if earlier else None
        link, fell = (pair.page, pair.regressions(board)) if pair else (row.entry.run.page, [])
        return Point(places[row.entry.run.finished], up(row.score.score), row, link, fell)

    series = [list(map(point, [None, *history], history)) for history in histories]
    named = dict.fromkeys([times[0], times[len(times) // 2], times[-1]])
    return Chart(series, series, [(places[time], f"{time:%d %b %H:%M}") for time in named])
