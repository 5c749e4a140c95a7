import re
from collections.abc import Iterator
from pathlib import Path

import click

from pytest_alicebench.cli._runs import run_ungated
from pytest_alicebench.folders import shipped
from pytest_alicebench.names import TIERS
from pytest_alicebench.records import Result, grouped
from pytest_alicebench.text import printable

SOLVERS = {"reference": "solved", "null": "unsolved", "wrong": "unsolved"}


def faults(results: list[Result]) -> Iterator[str]:
    """What is wrong with one case."""
    for solver, expected in SOLVERS.items():
        own = [result for result in results if result.solver == solver]
        if odd := next((result for result in own if result.outcome != expected), None):
            flaky = solver != "wrong" and any(result.outcome == expected for result in own)
            who = f"wrong solution {odd.seed}" if solver == "wrong" else solver
            yield f"{who} is {odd.outcome}{' in some repeats' * flaky}" + (
                f": {odd.reason}" if odd.reason else ""
            )


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("-m", "expression", metavar="EXPR", help="Which benchmarks; every tier unless it names one.")
@click.option(
    "--repeat", default=1, type=click.IntRange(1), help="Judge each case this often, to find flaky ones."
)
@click.option("-n", "workers", help="xdist workers.")
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def command(expression: str | None, repeat: int, workers: str | None, pytest_args: tuple[str, ...]) -> None:
    """Check each case: the reference solves it, and neither null nor a known wrong solution does.

    Other arguments go to pytest. With no path, it checks benches/, or else the shipped benchmarks.
    """

    if not expression or set(re.findall(r"\w+", expression)).isdisjoint(TIERS):
        expression = f"({expression}) and full" if expression else "full"
    arguments = list(pytest_args)
    if not any(Path(argument.partition("::")[0]).exists() for argument in arguments):
        arguments += ["benches"] if Path("benches").is_dir() else [str(shipped("benches")), "--rootdir=."]
    arguments += ["-m", expression, f"--alice-seeds={repeat}", *(["-n", workers] if workers else [])]
    results = run_ungated([*arguments, *(f"--alice-solver={name}" for name in SOLVERS)]).results
    invalid = 0
    for bench, of_bench in grouped(results, lambda result: result.bench).items():
        cases = {
            case: list(faults(own)) for case, own in grouped(of_bench, lambda result: result.case).items()
        }
        bad = {case: found for case, found in cases.items() if found}
        click.echo(f"{bench}: {len(cases) - len(bad)} of {len(cases)} cases are valid")
        for case, found in bad.items():
            click.echo(printable(f"  invalid here: {case}: {'; '.join(found)}"))
        invalid += len(bad)
    raise click.exceptions.Exit(1 if invalid else 0)
