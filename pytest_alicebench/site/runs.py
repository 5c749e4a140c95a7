"""The runs that a site shows, and what keeps some of them out of the ranking."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pytest_alicebench.bundles import located
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Key, Result, grouped
from pytest_alicebench.report.model import Report
from pytest_alicebench.scoring.scores import Score
from pytest_alicebench.scoring.sides import Side
from pytest_alicebench.solvers import Identity
from pytest_alicebench.stored import StoredRun

MARKS = {
    "untrusted": "Its signer is not trusted, so anyone could have written these results.",
    "incomplete": "Some items of the run have no verdict, and count 0.",
    "shard": "It is one part of a run. Join the parts with `alicebench merge`.",
    "non-standard": "It ran with changed limits.",
    "recording": "It recorded golden files instead of checking them.",
    "self-check": "This solver tests the benchmark. It is no contestant.",
    "superseded": "This solver has a later run of the same version, or several later versions.",
    "replayed": "Its replies were made earlier, at a cost and speed that are unknown.",
}


def bench_page(name: str) -> str:
    plain = re.fullmatch("[a-z0-9_]{1,60}", name)
    return f"bench-{name if plain else '-' + hashlib.sha256(name.encode()).hexdigest()[:16]}.html"


def grid_data(name: str) -> str:
    return f"grids/{bench_page(name).removesuffix('.html')}.js"


class Run:
    """An intact bundle whose report holds together."""

    def __init__(self, path: Path) -> None:
        self.stored = StoredRun(located(path))
        if not self.stored.bundle:
            raise BadInput(f"{path} is not a bundle; give the path of a run's bundle.tar.zst")
        self.bundle, self.report = self.stored.bundle, self.stored.report
        if flaw := next(flaws(self.report), None):
            raise BadInput(f"{path}: its report {flaw}; run the benchmarks again")
        self.plan, self.digests = self.report.plan, self.bundle.digests
        self.id = self.bundle.fingerprint[:20]
        self.page = f"run-{self.id}.html"
        self.finished: datetime = self.report.finished.astimezone(UTC)
        self.when = f"{self.finished:%Y-%m-%d %H:%M}"
        self.private = {name for name, bench in self.plan.benches.items() if bench.private}
        self.entries = [Entry(self, name, f"{self.id}-{n}") for n, name in enumerate(self.plan.solvers)]

    @cached_property
    def results(self) -> list[Result]:
        return [r.without_text() if r.bench in self.private else r for r in self.report.results]

    @cached_property
    def numbers(self) -> dict[Key, int]:
        return {result.key: number for number, result in enumerate(self.results)}

    def link(self, result: Result) -> str:
        return f"attempt.html#{self.id}/{self.numbers[result.key]}"

    @cached_property
    def marks(self) -> list[str]:
        found = {
            "untrusted": not self.bundle.trusted,
            "incomplete": not all(result.graded for result in self.report.results),
            "shard": self.plan.shard,
            "non-standard": not self.report.standard,
            "recording": self.plan.gates.update,
        }
        return [mark for mark, applies in found.items() if applies]


@dataclass(frozen=True, eq=False)
class Entry:
    """One solver's part of a run."""

    run: Run
    name: str
    id: str

    @property
    def solver(self) -> Identity:
        return self.run.plan.solvers[self.name]

    @property
    def marks(self) -> list[str]:
        """Each is a reason not to rank it."""
        return self.run.marks + ["self-check"] * self.solver.selfcheck

    @property
    def tags(self) -> list[str]:
        return self.marks + ["replayed"] * self.replayed

    @cached_property
    def replayed(self) -> bool:
        own = (score for score in self.run.report.scores if score.solver == self.name)
        return self.solver.kind in ("replay", "stored") or any(score.checks.get("cached") for score in own)

    @cached_property
    def side(self) -> Side:
        results = [result for own in self.results.values() for result in own]
        return replace(self.run.report.side(self.name), results=results)

    @cached_property
    def results(self) -> dict[str, list[Result]]:
        """By benchmark. That a replay was free says nothing of what its replies cost."""
        own = (
            r.but(cost_usd=None) if self.replayed else r for r in self.run.results if r.solver == self.name
        )
        return dict(grouped(own, lambda result: result.bench))

    @cached_property
    def scores(self) -> list[Score]:
        unknown = dict.fromkeys(["cost_usd", "cost_per_correct"] if self.replayed else [])
        return [score.but(**unknown) for score in self.run.report.scores if score.solver == self.name]


def flaws(report: Report) -> Iterator[str]:
    """Anyone can sign a report, so even the agreement of its parts cannot be taken for granted."""
    plan, results = report.plan, report.results
    ran = {(result.solver, result.bench) for result in results}
    cases = {(name, case): each for name, bench in plan.benches.items() for case, each in bench.cases.items()}
    if len({result.key for result in results}) < len(results):
        yield "lists an item twice"
    if any(r.solver not in plan.solvers or (r.bench, r.case) not in cases for r in results):
        yield "has results that its plan lacks"
    if any(name != bench.name for name, bench in plan.benches.items()):
        yield "gives a benchmark two names"
    if any(s.level == "bench" and (s.solver, s.name) not in ran for s in report.scores):
        yield "has scores without results"
    if not (report.finished.tzinfo and 1970 < report.finished.year < 9000):
        yield "has an impossible date"
    scores = [figure for score in report.scores for figure in (score.score, *score.ci95)]
    counts = [figure for s in report.scores for figure in (s.items, s.solved, s.cost_usd or 0)]
    if not (
        all(0 <= figure <= 100 for figure in (*scores, *(result.score for result in results)))
        and all(0 <= figure < 1e12 for figure in counts)
        and all(0 < case.weight < 1e12 for case in cases.values())
    ):
        yield "has an impossible figure"
    try:
        json.dumps([each.model_dump() for each in (*report.scores, *results)], allow_nan=False)
    except ValueError:
        yield "has a figure that is not a number"
