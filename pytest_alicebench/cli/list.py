import click

from pytest_alicebench.cli._shared import show_table
from pytest_alicebench.collection.benchmark import shipped_benchmarks


@click.command()
def command() -> None:
    """List the shipped benchmarks."""
    rows = [
        (
            each.name,
            each.axis,
            "public" if each.dataset else "included",
            ", ".join(each.needs),
            each.description,
        )
        for each in sorted(shipped_benchmarks(), key=lambda each: (each.axis, each.name))
    ]
    show_table(("Benchmark", "Axis", "Data", "Needs", "Description"), rows)
    click.echo('\nRun one with `pytest benches -m NAME`, or all its cases with -m "NAME and full".')
