import click

from pytest_alicebench.cli._shared import show_table
from pytest_alicebench.data import datasets
from pytest_alicebench.folders import user_folder


@click.command()
@click.argument("names", nargs=-1)
@click.option("--again", is_flag=True, help="Replace a copy that is already there.")
def command(names: tuple[str, ...], again: bool) -> None:
    """Show the public datasets, or download those named."""
    if again and not names:
        raise click.UsageError("--again needs the name of a dataset")
    for pin in [datasets.pin(name) for name in names]:
        click.echo(f"{pin.name} {pin.version}: {pin.fetch(again=again)}\n  {pin.credit} ({pin.licence})")
    if not names:
        rows = [
            (pin.name, pin.version, "downloaded" if pin.path.exists() else "not downloaded", pin.licence)
            for pin in map(datasets.pin, datasets.names())
        ]
        show_table(("Dataset", "Version", "Status", "Licence"), rows)
        click.echo(f"\nDownload one with `alicebench data NAME`. They are kept in {user_folder('datasets')}")
