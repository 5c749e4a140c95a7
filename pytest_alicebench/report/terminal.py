"""The scores at the end of pytest's output."""

import os
from collections.abc import Iterable
from pathlib import Path

import pytest

from pytest_alicebench.plan import Plan
from pytest_alicebench.report import comparison, experiments
from pytest_alicebench.report.model import Report
from pytest_alicebench.report.table import remarks, tables
from pytest_alicebench.report.verdicts import RunTest
from pytest_alicebench.scoring.experiments import Experiment
from pytest_alicebench.scoring.paired import Comparison
from pytest_alicebench.secrets import Secrets
from pytest_alicebench.text import aligned, printable

MOST_CASES = 50


def count_failures(reporter: pytest.TerminalReporter, tests: Iterable[RunTest], secrets: Secrets) -> None:
    """Put a failed gate among pytest's failures, so that its last line agrees with the exit status."""
    for test in tests:
        if test.status == "failed":
            name = printable(test.name)
            text = printable(secrets.mask(test.message if test.name == "gate" else test.text))
            report = pytest.TestReport(
                f"alicebench::{name}", ("alicebench", None, name), {}, "failed", text, "call"
            )
            reporter._add_stats("failed", [report])


def compared(found: Comparison, most_cases: int | None = None) -> list[str]:
    table = aligned([comparison.HEADINGS, *comparison.rows(found)])
    return [*map(printable, [comparison.title(found), *table, *comparison.remarks(found, most_cases)])]


def experiment(found: Experiment, plan: Plan, most: int | None = None) -> str:
    table = aligned(experiments.table(found, most))
    return "\n".join(
        map(printable, [experiments.title(found, plan), *table, *experiments.remarks(found, most)])
    )


def show_gate(reporter: pytest.TerminalReporter, report: Report) -> None:
    if not (gate := report.gate):
        return
    for found in gate.comparisons.values():
        reporter.write_line("\n".join(["", *compared(found, MOST_CASES)]))
    passed = gate.status == "passed"
    reporter.write_line(f"\nGate: {gate.status}", bold=True, green=passed, red=not passed)
    for check in gate.checks:
        reporter.write_line(printable(f"  {comparison.line_of(check, report)}"), red=check.status != "passed")


def show(reporter: pytest.TerminalReporter, report: Report, folder: Path) -> None:
    reporter.section("alicebench")
    for headings, rows in tables(report):
        indent = {"bench": "    ", "axis": "  ", "overall": ""}
        head, *lines = aligned([headings, *([indent[s.level] + name, *cells] for s, (name, *cells) in rows)])
        reporter.write_line(printable(head), bold=True)
        for line, (score, _) in zip(lines, rows, strict=True):
            colour = {"yellow": bool(score.error or score.not_run), "green": score.solved == score.items}
            reporter.write_line(printable(line), bold=score.level == "overall", **colour)
        reporter.write_line("")
    for remark in remarks(report):
        reporter.write_line(printable(remark))
    for found in report.experiments:
        reporter.write_line(f"\n{experiment(found, report.plan, experiments.MOST_SCENARIOS)}")
    show_gate(reporter, report)
    bundle = folder / "bundle.tar.zst"
    reporter.write_line(
        f"Signed bundle: {os.path.relpath(bundle) if bundle.is_relative_to(Path.cwd()) else bundle}"
    )
