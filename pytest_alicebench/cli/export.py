from pathlib import Path

import click

from pytest_alicebench.collection.benchmark import reader
from pytest_alicebench.errors import BadInput
from pytest_alicebench.stored import StoredRun


@click.command()
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.argument("bench")
@click.option("--solver", help="The solver, if there were several.")
def command(run: Path, bench: str, solver: str | None) -> None:
    """Print a benchmark's attempts in its publisher's submission format.

    RUN is a bundle, or a run's folder. A private benchmark needs the folder.
    """
    stored = StoredRun(run)
    plan = stored.report.plan
    if bench not in plan.benches:
        raise BadInput(f"{run} has no benchmark {bench!r}; choose from {', '.join(plan.benches)}")
    if not (export := getattr(reader(plan.benches[bench].format), "export", None)):
        raise BadInput(f"{bench} has no submission format; `replay:` reads the bundle itself")
    if solver not in plan.solvers and (solver or len(plan.solvers) > 1):
        raise BadInput(f"choose with --solver from {', '.join(plan.solvers)}")
    click.echo(
        export(trace for trace in stored.traces(bench) if solver in (None, trace.result.solver)).rstrip("\n")
    )
