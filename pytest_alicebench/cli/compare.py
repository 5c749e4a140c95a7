from pathlib import Path

import click
from pydantic_core import to_json

from pytest_alicebench.bundles import open_bundle
from pytest_alicebench.errors import BadInput
from pytest_alicebench.report import markdown, terminal
from pytest_alicebench.report.model import Report
from pytest_alicebench.scoring.experiments import all_experiments, between
from pytest_alicebench.scoring.paired import compare
from pytest_alicebench.scoring.sides import counterpart
from pytest_alicebench.text import printable

PATH = click.Path(path_type=Path, readable=False)


def within(report: Report, a: str | None, b: str | None, form: str) -> str:
    """The run's own experiments, or those between the solvers asked for."""

    plan, results = report.plan, report.results
    if len(plan.solvers) < 2:
        raise BadInput("the run has one solver; name a second run to compare it with")
    found = [] if a or b else list(all_experiments(plan, results))
    if not found:
        a = report.side(a).solver if a else next(name for name in plan.solvers if name != b)
        others = [report.side(b).solver] if b else [name for name in plan.solvers if name != a]
        if others == [a]:
            raise BadInput(f"--solver-a and --solver-b both name {a}; name two solvers")
        found = [experiment for other in others for experiment in between(plan, results, a, other)]
    if not found:
        raise BadInput("no case and seed has a verdict for both solvers; finish the run with --alice-resume")
    if form == "json":
        return to_json({"format": 1, "experiments": found}, indent=1).decode()
    write = markdown.experiment if form == "markdown" else terminal.experiment
    return "\n\n".join(write(experiment, plan) for experiment in found)


@click.command()
@click.argument("before", type=PATH, metavar="A")
@click.argument("after", type=PATH, metavar="[B]", required=False)
@click.option("--format", "form", type=click.Choice(["table", "markdown", "json"]), default="table")
@click.option("--solver-a", metavar="NAME", help="Which of A's solvers; by default, the namesake of B's.")
@click.option("--solver-b", metavar="NAME", help="Which of B's solvers, if it has several.")
@click.option(
    "--allow-mismatch",
    "--alice-allow-mismatch",
    is_flag=True,
    help="Compare though cases, data or judges differ.",
)
@click.option("--key", type=PATH, metavar="PUBLIC.pem", help="Trust this key and no other.")
def command(
    before: Path,
    after: Path | None,
    form: str,
    solver_a: str | None,
    solver_b: str | None,
    allow_mismatch: bool,
    key: Path | None,
) -> None:
    """Show how run B differs from run A, case by case. Each is a bundle or a run's folder.

    Without B, compare the solvers of run A with each other.
    """

    def read(path: Path) -> Report:
        return Report.inside(open_bundle(path, key=key))

    old = read(before)
    if after is None or (after == before and solver_a != solver_b):
        click.echo(within(old, solver_a, solver_b, form))
        return
    new = read(after)
    if not solver_b and len(new.plan.solvers) > 1:
        raise BadInput(f"{after} has the solvers {', '.join(new.plan.solvers)}; choose one with --solver-b")
    later = new.side(solver_b or next(iter(new.plan.solvers)))
    found = compare(old.side(solver_a or counterpart(later.solver, old.plan)), later)
    if found.mismatches and not allow_mismatch:
        differences = printable("; ".join(found.mismatches))
        raise BadInput(
            f"the runs do not match: {differences}. Add --allow-mismatch to compare what they share."
        )
    if not found.benches:
        raise BadInput("no case has a verdict in both runs; compare runs of the same benchmarks")
    if form == "json":
        click.echo(found.model_dump_json(indent=1))
    else:
        click.echo(markdown.compared(found) if form == "markdown" else "\n".join(terminal.compared(found)))
