import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Trace
from pytest_alicebench.report.terminal import gist
from pytest_alicebench.stored import StoredRun
from pytest_alicebench.text import aligned, dollars, printable, seconds


def steps(trajectory: dict[str, Any]) -> Iterator[str]:
    for step in trajectory.get("steps", ()):
        yield f"{step.get('step_id')}. {step.get('source')}: {step.get('message') or ''}"
        for call in step.get("tool_calls") or ():
            arguments = json.dumps(call.get("arguments"), ensure_ascii=False)
            yield f"   calls {call.get('function_name')} {arguments}"
        for result in (step.get("observation") or {}).get("results", ()):
            yield f"   gets {result.get('content')}"


def sections(trace: Trace) -> Iterator[tuple[str, object]]:
    for prompt, attempt in zip_longest(trace.prompts, trace.attempts):
        yield "prompt", prompt
        if attempt:
            yield "trajectory", "\n".join(steps(attempt.trajectory or {}))
            yield "reply", attempt.text or "(empty)"
            yield "diff", attempt.diff
    for verdict in trace.verdicts:
        checks = (f"{name}: {value}" for name, value in verdict.checks.items())
        yield "verdict", "\n".join(filter(None, ["passed" if verdict else "failed", verdict.reason, *checks]))
        yield from verdict.details.items()
    yield "traceback", trace.traceback
    yield "artifacts", "\n".join(f"{name}: {path}" for name, path in trace.result.artifacts.items())


@click.command()
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.argument("case", required=False)
@click.option("--bench", help="The benchmark, if several have this case.")
@click.option("--solver", help="The solver, if there were several.")
@click.option("--seed", type=int, help="The seed, if there were several.")
def command(run: Path, case: str | None, bench: str | None, solver: str | None, seed: int | None) -> None:
    """Print one attempt's prompt, reply, trajectory and verdict. With no CASE, list the attempts.

    RUN is a bundle, or a run's folder.
    """
    stored = StoredRun(run)
    asked = (bench, case, solver, seed)
    found = [
        r for r in stored.report.results if all(a in (None, b) for a, b in zip(asked, r.key, strict=True))
    ]
    if not found:
        raise BadInput(f"{run} has no such attempt; `alicebench show {run}` lists them")
    if case is None:
        rows = [[*map(str, result.key), result.outcome, f"{result.score:g}"] for result in found]
        lines = aligned([["bench", "case", "solver", "seed", "outcome", "score"], *rows])
        for line, reason in zip(lines, ["reason", *map(gist, found)], strict=True):
            click.echo(printable(f"{line}  {reason}".rstrip()))
        return
    result = found[0]
    trace = next(trace for trace in stored.traces(result.bench) if trace.result.key == result.key)
    facts = (
        f"{result.outcome}, score {result.score:g}, {dollars(result.cost_usd)}, {seconds(result.duration_s)}"
    )
    click.secho(
        printable(f"{result.bench} {result.case} {result.solver} seed {result.seed}: {facts}"), bold=True
    )
    for title, content in [("reason", trace.result.reason), *sections(trace)]:
        if content:
            click.secho(printable(f"\n--- {title}"), bold=True)
            click.echo(printable(content if isinstance(content, str) else json.dumps(content, indent=1)))
    if len(found) > 1:
        click.echo(f"\n{len(found) - 1} more attempts match; choose with --bench, --solver or --seed")
