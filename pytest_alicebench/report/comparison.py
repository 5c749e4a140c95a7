"""A comparison and a gate in words, for the terminal and Markdown alike."""

from collections.abc import Iterator, Sequence

from pytest_alicebench.report.model import Report
from pytest_alicebench.scoring.gates import Check
from pytest_alicebench.scoring.paired import CaseChange, Comparison
from pytest_alicebench.text import dollars, seconds

HEADINGS = [
    "benchmark",
    "cases",
    "before",
    "after",
    "change",
    "95% CI",
    "p (worse)",
    "cost",
    "time",
    "finding",
]


def title(comparison: Comparison) -> str:
    return f"{comparison.after} against {comparison.before}"


def rows(comparison: Comparison) -> list[list[str]]:
    return [
        [
            change.bench,
            str(change.cases),
            f"{change.before:.1f}",
            f"{change.after:.1f}",
            f"{change.change:+.1f}",
            "{:+.1f} to {:+.1f}".format(*change.ci95) if change.ci95 else "",
            f"{change.p_worse_adjusted:.3g}",
            " to ".join(map(dollars, change.cost_usd)),
            " to ".join(map(seconds, change.duration_s)),
            change.finding,
        ]
        for change in comparison.benches
    ]


def moves(changes: Sequence[CaseChange]) -> list[str]:
    return [f"{change.case} ({change.before:.3g} to {change.after:.3g})" for change in changes]


def remarks(comparison: Comparison, most_cases: int | None = None) -> Iterator[str]:
    yield from (f"Mismatch: {difference}." for difference in comparison.mismatches)
    yield from (f"Warning: {difference}." for difference in comparison.cautions)
    for change in comparison.benches:
        if change.too_small:
            yield (
                f"{change.bench} is too small for the test to detect any drop, so only losing half of "
                "its score counts. Run more cases."
            )
        for what, cases in (
            ("regressed", moves(change.regressed)),
            ("improved", moves(change.improved)),
            ("flip between seeds", change.flaky),
        ):
            if cases:
                more = " and more, in report.json" * (len(cases[:most_cases]) < len(cases))
                yield f"{change.bench}, {len(cases)} {what}: {', '.join(cases[:most_cases])}{more}"


def name_of(check: Check, report: Report) -> str:
    return check.name + (f" ({check.solver})" if check.solver and len(report.plan.solvers) > 1 else "")


def line_of(check: Check, report: Report) -> str:
    return f"{check.status}: {name_of(check, report)}: {check.message}"
