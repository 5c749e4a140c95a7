"""`summary.md`, fit for a pull-request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_alicebench.plan import Plan
from pytest_alicebench.report import comparison, experiments
from pytest_alicebench.report.model import Report
from pytest_alicebench.report.table import remarks, tables
from pytest_alicebench.scoring.experiments import Experiment
from pytest_alicebench.scoring.paired import Comparison
from pytest_alicebench.text import dollars, printable, seconds

MOST_UNSOLVED = 20
# A comment on GitHub holds 65,536 characters.
MOST_CASES = 30
MOST_EXPERIMENTS = 15
MOST_WHY = 500
MARKS = {"passed": "✅", "failed": "❌", "error": "⚠️"}
# Markup, and what GitHub turns into links and mentions. An underscore inside a word is harmless.
ACTIVE = re.compile(r"[\\`*\[\]<>|&~#@!]|\$(?!\d)|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def escape(text: str) -> str:
    """Text that stays text, on one line."""
    return ACTIVE.sub(lambda match: f"&#{ord(match[0])};", printable(" ".join(text.split())))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, figures: bool = True) -> str:
    """A table of cells that are already escaped."""
    rule = [":--", *["--:" if figures else ":--"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, rule, *rows])


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def compared(found: Comparison, most_cases: int | None = None) -> str:
    changes = table(comparison.HEADINGS, ([*map(escape, row)] for row in comparison.rows(found)))
    parts = [
        f"### {escape(comparison.title(found))}",
        changes,
        bullets(comparison.remarks(found, most_cases)),
    ]
    return "\n\n".join(filter(None, parts))


def experiment(found: Experiment, plan: Plan, most: int | None = None) -> str:
    headings, *rows = ([*map(escape, row)] for row in experiments.table(found, most))
    title = escape(experiments.title(found, plan))
    return f"### {title}\n\n{table(headings, rows)}\n\n{bullets(experiments.remarks(found, most))}"


def headline(report: Report) -> str:
    if not report.complete:
        return "incomplete"
    if report.gate and (report.passed or report.gate.status != "passed"):
        return f"gate {report.gate.status}"
    return "complete" if report.passed else "complete, with failures"


def verdicts(report: Report) -> Iterator[str]:
    """What decided the run, ahead of everything else."""
    short = [rate for rate in report.pass_rates if rate.status == "failed"]
    if checks := [*(report.gate.checks if report.gate else ()), *short[:MOST_UNSOLVED]]:
        rows = (
            [
                f"{MARKS[c.status]} {c.status}",
                escape(comparison.name_of(c, report)),
                escape(c.message[:MOST_WHY]),
            ]
            for c in checks
        )
        yield table(["result", "check", "why"], rows, figures=False)
    for found in report.gate.comparisons.values() if report.gate else ():
        yield compared(found, MOST_CASES)
    if checks:
        yield "### Scores"


def summary(report: Report) -> str:
    elapsed = seconds((report.finished - report.started).total_seconds())
    commit = f", commit `{report.git.commit[:10]}`{' with changes' * report.git.dirty}" if report.git else ""
    tiers = ", ".join(dict.fromkeys(bench.tier for bench in report.plan.benches.values()))
    parts = [
        f"## alicebench: {headline(report)}",
        f"{len(report.results)} items, tier {tiers}, in {elapsed}, cost {dollars(report.cost_usd)}{commit}",
        *verdicts(report),
    ]
    for (solver, *headings), rows in tables(report):
        body = [
            [escape(c) if s.level == "bench" or not c else f"**{escape(c)}**" for c in row] for s, row in rows
        ]
        parts.append(table([escape(solver), *headings], body))
    parts.append(bullets(remarks(report)))
    shown, rest = report.experiments[:MOST_EXPERIMENTS], report.experiments[MOST_EXPERIMENTS:]
    parts += [experiment(found, report.plan, experiments.MOST_SCENARIOS) for found in shown]
    parts.append(f"{len(rest)} more experiments are in report.json." * bool(rest))
    if unsolved := [result for result in report.results if result.outcome == "unsolved"]:
        cells = [[*map(str, r.key), r.reason or ""] for r in unsolved[:MOST_UNSOLVED]]
        listing = table(
            ["benchmark", "case", "solver", "seed", "reason"],
            [[*map(escape, r)] for r in cells],
            figures=False,
        )
        more = f" (the first {MOST_UNSOLVED})" * (len(unsolved) > MOST_UNSOLVED)
        parts.append(f"<details><summary>{len(unsolved)} unsolved{more}</summary>\n\n{listing}\n\n</details>")
    return "\n\n".join(filter(None, parts)) + "\n"
