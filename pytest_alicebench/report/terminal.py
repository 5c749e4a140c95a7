"""A run's scores and gate, for the end of pytest's output and for commands."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_alicebench.plan import Plan
from pytest_alicebench.records import Result, grouped
from pytest_alicebench.report import comparison, experiments
from pytest_alicebench.report.model import Report
from pytest_alicebench.report.table import remarks, tables
from pytest_alicebench.scoring.experiments import Experiment
from pytest_alicebench.scoring.gates import Gate
from pytest_alicebench.scoring.paired import Comparison
from pytest_alicebench.text import aligned, printable

MOST_CASES = 50
MOST_CULPRITS = 5
MOST_CHARACTERS = 120


class Line(NamedTuple):
    text: str
    bold: bool = False
    colour: str | None = None


def compared(found: Comparison, most_cases: int | None = None) -> list[str]:
    table = aligned([comparison.HEADINGS, *comparison.rows(found)])
    return [*map(printable, [comparison.title(found), *table, *comparison.remarks(found, most_cases)])]


def experiment(found: Experiment, plan: Plan, most: int | None = None) -> str:
    table = aligned(experiments.table(found, most))
    return "\n".join(
        map(printable, [experiments.title(found, plan), *table, *experiments.remarks(found, most)])
    )


def score_lines(report: Report) -> Iterator[Line]:
    for headings, rows in tables(report):
        indent = {"bench": "    ", "axis": "  ", "overall": ""}
        head, *lines = aligned([headings, *([indent[s.level] + name, *cells] for s, (name, *cells) in rows)])
        yield Line(printable(head), bold=True)
        for line, (score, _) in zip(lines, rows, strict=True):
            colour = "green" if score.solved == score.items else None
            yield Line(
                printable(line),
                score.level == "overall",
                "yellow" if score.error or score.not_run else colour,
            )
        yield Line("")


def culprit_lines(report: Report, gate: Gate, folder: str) -> Iterator[Line]:
    """Why the first cases behind a failed gate went unsolved, which pytest does not say of an xfail."""
    blamed = {key for check in gate.checks if check.status == "failed" for key in check.culprits}
    unsolved = (r for r in report.results if r.key in blamed and r.outcome == "unsolved")
    cases = [first for first, *_ in grouped(unsolved, lambda r: (r.bench, r.case, r.solver)).values()]
    if not cases:
        return
    yield Line(
        "\nUnsolved" + f", the first {MOST_CULPRITS} of {len(cases)}" * (len(cases) > MOST_CULPRITS) + ":"
    )
    for result in cases[:MOST_CULPRITS]:
        whose = f" ({result.solver})" * (len(report.plan.solvers) > 1)
        yield Line(printable(f"  {result.bench} {result.case}{whose}: {gist(result)}"))
    yield Line(printable(f"Read an attempt with: alicebench show {shlex.quote(folder)} CASE"))


def gist(result: Result) -> str:
    return " ".join((result.reason or "").split())[:MOST_CHARACTERS]


def gate_lines(report: Report, gate: Gate) -> Iterator[Line]:
    for found in gate.comparisons.values():
        yield Line("\n".join([*compared(found, MOST_CASES), ""]))
    yield Line(f"Gate: {gate.status}", bold=True, colour="green" if gate.status == "passed" else "red")
    for check in gate.checks:
        line = printable(f"  {comparison.line_of(check, report)}")
        yield Line(line, colour=None if check.status == "passed" else "red")


def summary(report: Report, folder: Path) -> Iterator[Line]:
    place = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else str(folder)
    yield from score_lines(report)
    notes = [*map(printable, remarks(report))]
    notes += [
        f"\n{experiment(found, report.plan, experiments.MOST_SCENARIOS)}" for found in report.experiments
    ]
    yield from map(Line, notes)
    if report.gate:
        if notes:
            yield Line("")
        yield from gate_lines(report, report.gate)
        yield from culprit_lines(report, report.gate, place)
    yield Line(f"Signed bundle: {Path(place, 'bundle.tar.zst')}")


def show(reporter: pytest.TerminalReporter, report: Report, folder: Path) -> None:
    reporter.section("alicebench")
    for text, bold, colour in summary(report, folder):
        reporter.write_line(text, bold=bold, **({colour: True} if colour else {}))
