"""A run's attempts, in chunks for attempt.js."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from pytest_alicebench.records import Result, Trace
from pytest_alicebench.site.artifacts import files
from pytest_alicebench.site.runs import Entry, Run, bench_page, grid_data
from pytest_alicebench.text import dollars, printable, seconds

# attempt.js has the same number.
CHUNK = 50
# A longer attempt gets a file of its own, so that opening one never loads much of the others.
MOST_SHARED = 40_000


def readable(value: Any) -> Any:
    match value:
        case str():
            return printable(value.replace("\r\n", "\n"))
        case dict():
            return {printable(key): readable(item) for key, item in value.items()}
        case list() | tuple():
            return [readable(item) for item in value]
    return value


def encoded(data: object) -> bytes:
    return to_json(readable(data), inf_nan_mode="null")


def write_data(path: Path, data: bytes) -> None:
    """JSON as a script, because a page that was opened from a file may fetch nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"show(JSON.parse({json.dumps(data.decode())}))\n", "ascii")


def facts(entry: Entry, result: Result) -> dict[str, str]:
    usage = result.usage
    found = {
        "Score": f"{result.score:.4g}" + f" less {result.penalty:g}" * bool(result.penalty),
        "Cost": "replayed" if entry.replayed else dollars(result.cost_usd),
        "Judge's cost": result.judge_cost_usd != 0 and dollars(result.judge_cost_usd),
        "Time": seconds(result.duration_s),
        "Tokens in": usage and f"{usage.input_tokens:,}",
        "Tokens out": usage and f"{usage.output_tokens:,}",
        "Tokens a second": result.tokens_per_s is not None and f"{result.tokens_per_s:.0f}",
        "First token": result.ttft_s is not None and f"{result.ttft_s:.2f}s",
    }
    return {name: text for name, text in found.items() if isinstance(text, str)}


def traces(run: Run) -> Iterator[tuple[int, Trace]]:
    """Each result's number and trace. A private benchmark's is empty, even if the bundle has it."""
    missing = dict(run.numbers)
    for trace in run.stored.traces():
        if trace.result.key in missing and trace.result.bench not in run.private:
            yield missing.pop(trace.result.key), trace
    yield from ((number, Trace(result=run.results[number])) for number in missing.values())


def shown(entry: Entry, number: int, trace: Trace) -> dict[str, object]:
    """What attempt.js is given."""
    run, result = entry.run, entry.run.results[number]
    return {
        **result.model_dump(include={"bench", "case", "seed", "outcome", "reason", "checks"}),
        **trace.model_dump(exclude={"result"}, exclude_defaults=True),
        "solver": entry.name,
        "version": entry.solver.short_version,
        "marks": entry.marks,
        "facts": facts(entry, result),
        "files": files(run, result),
        "private": result.bench in run.private,
        "page": bench_page(result.bench),
        "grid": grid_data(result.bench),
        "last": number + 1 == len(run.results),
    }


def write(run: Run, site: Path) -> None:
    folder = site / "runs" / run.id
    entries = {entry.name: entry for entry in run.entries}
    chunks: dict[int, list[bytes]] = {}
    for number, trace in traces(run):
        item = b'"%d":%s' % (number, encoded(shown(entries[trace.result.solver], number, trace)))
        if len(item) > MOST_SHARED:
            write_data(folder / f"long{number}.js", b"{%s}" % item)
            item = b'"%d":"long"' % number
        (chunk := chunks.setdefault(number // CHUNK, [])).append(item)
        if len(chunk) == min(CHUNK, len(run.results) - number // CHUNK * CHUNK):
            write_data(folder / f"{number // CHUNK}.js", b"{%s}" % b",".join(chunks.pop(number // CHUNK)))
