from collections import Counter
from pathlib import Path

import click

from pytest_alicebench.cli._runs import run_ungated
from pytest_alicebench.cli._shared import project_root
from pytest_alicebench.collection.benchmark import shipped_benchmarks
from pytest_alicebench.errors import BadInput
from pytest_alicebench.plan import Plan
from pytest_alicebench.stored import StoredRun
from pytest_alicebench.text import printable


def selection(plan: Plan, root: Path) -> list[str]:
    """The pytest arguments that collect this plan. A bundle may only point at tests inside the project."""
    arguments = [f"--rootdir={root}", "-m", "full"]
    for name, bench in plan.benches.items():
        file = (root / bench.file).resolve()
        if not (file.is_relative_to(root.resolve()) and file.is_file()):
            ours = [found.file for found in shipped_benchmarks() if found.name == name]
            if not ours:
                raise BadInput(
                    f"the benchmark {name} was in {bench.file}; run this in the project that has it"
                )
            file = ours[0]
        arguments += [str(file)]
        if bench.data.source.startswith("file:") and (data := root / bench.data.source[5:]).exists():
            arguments += [f"--alice-data={name}={data}"]
    return list(dict.fromkeys(arguments))


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def command(bundle: Path, pytest_args: tuple[str, ...]) -> None:
    """Judge a run's stored attempts again, with no solver call, and list the verdicts that differ.

    Other arguments go to pytest, such as --alice-judge=SPEC. The exit status is 1 if a verdict
    differs, and 6 if one could not be checked.
    """

    before = StoredRun(bundle).report
    solvers = [f"--alice-solver=stored:{n}:{bundle.absolute()}" for n in range(len(before.plan.solvers))]
    after = run_ungated([*selection(before.plan, project_root()), *solvers, *pytest_args])
    again = {result.key: result for result in after.results}
    same, differing, unchecked = 0, 0, Counter[str]()
    for old in before.results:
        new = again.get(old.key)
        if new is None or not new.graded:
            unchecked[new.reason or "" if new else "no stored attempt, or the case is gone"] += old.graded
        elif (new.outcome, round(new.score, 6)) == (old.outcome, round(old.score, 6)):
            same += 1
        else:
            differing += 1
            digests = {run.plan.benches[old.bench].cases[old.case].digest for run in (before, after)}
            why = "the case has changed" if len(digests) > 1 else new.reason or old.reason
            change = f"{old.outcome} {old.score:g} -> {new.outcome} {new.score:g}"
            click.echo(printable(f"{old.bench} {old.case} {old.solver} seed {old.seed}: {change} ({why})"))
    for reason, count in (+unchecked).most_common(5):
        click.echo(printable(f"{count} not checked: {reason}"))
    click.echo(f"{same} verdicts agree, {differing} differ, {unchecked.total()} not checked")
    raise click.exceptions.Exit(1 if differing else 6 if unchecked.total() else 0)
