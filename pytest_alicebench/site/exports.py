"""The leaderboard as Markdown and JSON, and the results as CSV."""

from collections.abc import Callable, Iterator, Sequence

from pydantic_core import to_json

from pytest_alicebench.report import markdown, spreadsheet
from pytest_alicebench.report.table import COLUMNS
from pytest_alicebench.scoring.scores import Score
from pytest_alicebench.site.boards import Board
from pytest_alicebench.site.runs import Run
from pytest_alicebench.text import dollars


def tally(score: Score) -> str:
    """Items without a verdict count 0, so they are shown beside the score."""
    missing = (f"{count} {name}" for name in ("error", "not run") if (count := COLUMNS[name](score)))
    return ", ".join([COLUMNS["solved"](score), *missing])


FIGURES: dict[str, Callable[[Score], str]] = {
    "solved": tally,
    "per correct": lambda s: "" if s.cost_per_correct is None else dollars(s.cost_per_correct),
    "tok/s": COLUMNS["tok/s"],
    "first token": COLUMNS["first token"],
}
RESULT_FIELDS = [
    *("bench", "case", "solver", "seed", "outcome", "score", "penalty", "reason"),
    *("cost_usd", "judge_cost_usd", "duration_s", "tokens_per_s", "ttft_s"),
]


def as_markdown(boards: Sequence[Board]) -> bytes:
    columns = {name: COLUMNS[name] for name in ("score", "95% CI")} | FIGURES
    parts = ["# Leaderboard"]
    for board in boards:
        rows = (
            [
                markdown.escape(row.entry.solver.label),
                str(row.rank or "not ranked"),
                *(cell(row.score) for cell in columns.values()),
                ", ".join(row.marks),
                f"[{row.entry.run.id[:8]}]({row.entry.run.page})",
            ]
            for row in board.rows
        )
        benches = ", ".join(bench.name for bench in board.benches)
        parts += [
            f"## {markdown.escape(board.name)}" + " (axis)" * (board.level == "axis"),
            markdown.escape(f"Covers {benches} · {board.caption}"),
            markdown.table(["solver", "rank", *columns, "marks", "certificate"], rows),
        ]
    return ("\n\n".join(parts) + "\n").encode()


def as_json(boards: Sequence[Board]) -> bytes:
    def described(board: Board) -> dict[str, object]:
        rows = [
            {
                "rank": row.rank,
                "marks": row.marks,
                "version": row.entry.solver.version,
                **row.score.model_dump(exclude={"level", "name", "by_label", "checks"}),
                "finished": row.entry.run.finished,
                "fingerprint": row.entry.run.bundle.fingerprint,
                "signer": row.entry.run.bundle.signer,
                "certificate": row.entry.run.page,
            }
            for row in board.rows
        ]
        tiers = {bench.name: bench.tier for bench in board.benches}
        return {"level": board.level, "name": board.name, "terms": board.terms, "tiers": tiers, "rows": rows}

    return to_json({"format": 1, "boards": list(map(described, boards))}, indent=1)


def as_csv(runs: Sequence[Run]) -> bytes:
    def rows() -> Iterator[list[object]]:
        yield [*RESULT_FIELDS, "input_tokens", "output_tokens", "version", "tier", "marks", "fingerprint"]
        for entry in (entry for run in runs for entry in run.entries):
            marks = " ".join(entry.tags)
            for bench, results in entry.results.items():
                tier = entry.run.plan.benches[bench].tier
                for result in results:
                    usage = result.usage
                    yield [
                        *(getattr(result, name) for name in RESULT_FIELDS),
                        *((usage.input_tokens, usage.output_tokens) if usage else (None, None)),
                        *(entry.solver.version, tier, marks, entry.run.bundle.fingerprint),
                    ]

    return spreadsheet.table(rows())
