"""What a benchmark's page shows beside its boards: the grid of cases by seeds, and scores by label."""

from collections.abc import Iterator, Sequence

from pytest_alicebench.records import grouped
from pytest_alicebench.site.boards import Board
from pytest_alicebench.site.runs import Entry

MOST_VALUES = 24
MOST_REASON = 100


def grid(name: str, boards: Sequence[Board]) -> dict[str, object]:
    """A column for each entry. A cell has, for each seed, its number, outcome, score and attempt.

    A column also has the start of each case's first reason for failing.
    """
    rows = [row for board in boards for row in board.rows]
    cases: dict[str, dict[str, str]] = {}
    for row in rows:
        run = row.entry.run
        for case in (result.case for result in row.entry.results[name]):
            cases.setdefault(case, {} if name in run.private else run.plan.benches[name].cases[case].labels)

    def cells(entry: Entry) -> list[list[object]]:
        seeds = grouped(entry.results[name], lambda result: result.case)
        return [
            [(r.seed, r.outcome, round(r.score, 1), entry.run.numbers[r.key]) for r in seeds.get(case, ())]
            for case in cases
        ]

    def reasons(entry: Entry) -> list[str]:
        why = {r.case: r.reason or "" for r in reversed(entry.results[name]) if r.outcome != "solved"}
        texts = (why.get(case, "") for case in cases)
        return [text[:MOST_REASON] + "…" * (len(text) > MOST_REASON) for text in texts]

    columns = [
        {
            "solver": row.entry.name,
            "version": row.entry.solver.short_version,
            "run": row.entry.run.id,
            "finished": row.entry.run.when,
            "marks": row.marks,
            "cells": cells(row.entry),
            "reasons": [] if row.superseded else reasons(row.entry),
        }
        for row in rows
    ]
    return {"cases": list(cases.items()), "columns": columns, "mostValues": MOST_VALUES}


def breakdowns(board: Board) -> Iterator[tuple[str, list[str]]]:
    """Each label that is worth a table, with its values. LiveCodeBench's windows always are."""
    if not any(board.name in row.entry.run.private for row in board.rows):
        for label, values in board.rows[0].score.by_label.items():
            if label == "window" or 1 < len(values) <= MOST_VALUES:
                yield label, list(values)


def notes(board: Board) -> Iterator[str]:
    """What the ranked runs remark on this benchmark, such as the scores before and after a cutoff."""
    for run in dict.fromkeys(row.entry.run for row in board.ranked):
        whose = "" if run.entries[1:] else f" ({run.entries[0].name})"
        for note in run.report.notes:
            if note.startswith((f"{board.name}: ", f"{board.name} (")):
                yield board.name + whose + note.removeprefix(board.name)
