"""The score table and the lines under it, as plain text for the terminal and Markdown alike."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from pytest_alicebench.report.model import Report
from pytest_alicebench.scoring.scores import Score, ladder
from pytest_alicebench.text import dollars, seconds

MOST_REASONS = 5
MOST_LABELS = 12


def widest_k(estimates: dict[str, float]) -> str:
    k = max(estimates, key=int)
    return "" if k == "1" else f"{100 * estimates[k]:.1f} (k={k})"


# A column that is empty in every row is left out.
COLUMNS: dict[str, Callable[[Score], str]] = {
    "score": lambda s: f"{s.score:.1f}" + ("" if s.seed_stdev is None else f" ±{s.seed_stdev:.1f}"),
    "95% CI": lambda s: "" if s.graded_score is None else f"{s.ci95[0]:.1f}-{s.ci95[1]:.1f}",
    "solved": lambda s: f"{s.solved}/{s.items}",
    "error": lambda s: str(s.error or ""),
    "not run": lambda s: str(s.not_run or ""),
    "graded": lambda s: f"{s.solved}/{s.solved + s.unsolved}" if s.error or s.not_run else "",
    "pass@k": lambda s: widest_k(s.pass_at_k),
    "pass^k": lambda s: widest_k(s.pass_all_k),
    "composite": lambda s: f"{s.checks['composite']:.2f}" if "composite" in s.checks else "",
    "cost": lambda s: dollars(s.cost_usd),
    "per correct": lambda s: dollars(s.cost_per_correct) if s.cost_per_correct else "",
    "judge": lambda s: "" if s.judge_cost_usd == 0 else dollars(s.judge_cost_usd),
    "tok/s": lambda s: "" if s.tokens_per_s is None else f"{s.tokens_per_s:.0f}",
    "first token": lambda s: "" if s.ttft_s is None else f"{s.ttft_s:.2f}s",
    "time": lambda s: seconds(s.duration_s),
}


def tables(report: Report) -> Iterator[tuple[list[str], list[tuple[Score, list[str]]]]]:
    """Per solver, the headings and each score's cells."""
    for name, solver in report.plan.solvers.items():
        scores = [score for score in report.scores if score.solver == name]
        columns = {title: cell for title, cell in COLUMNS.items() if any(map(cell, scores))}
        yield (
            [solver.label, *columns],
            [(s, [s.name, *(cell(s) for cell in columns.values())]) for s in scores],
        )


def listed(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {score:.1f}" for name, score in scores.items())


def remarks(report: Report) -> Sequence[str]:
    lines = list(report.notes)
    for name, solver in report.plan.solvers.items():
        whose = f" ({solver.label})" if len(report.plan.solvers) > 1 else ""
        for score in (score for score in report.scores if score.solver == name):
            lines += [
                f"{score.name} by {label}{whose}: {listed(of)}"
                for label, of in score.by_label.items()
                if 1 < len(of) <= MOST_LABELS
            ]
        if len(rungs := ladder(report.plan, report.scores, name)) > 1:
            lines.append(f"Difficulty ladder{whose}: {listed(rungs)}")
    missing = Counter((r.outcome, r.reason) for r in report.results if not r.graded)
    if missing:
        lines.append(
            f"Incomplete: {missing.total()} of {len(report.results)} items have no verdict, and count 0."
        )
    lines += [
        f"{count} {outcome.replace('_', ' ')}: {reason}"
        for (outcome, reason), count in missing.most_common(MOST_REASONS)
    ]
    return lines
