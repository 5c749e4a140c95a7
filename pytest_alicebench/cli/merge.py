from pathlib import Path

import click

from pytest_alicebench import bundles, config
from pytest_alicebench.cli._shared import project_root
from pytest_alicebench.errors import BadInput
from pytest_alicebench.report import terminal
from pytest_alicebench.report.comparison import line_of
from pytest_alicebench.run.merge import merge
from pytest_alicebench.text import printable

PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("shards", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new folder for the whole run.")
@click.option("--key", type=PATH, help="Accept only shards that this public key signed.")
@click.option("--baseline", type=PATH, help="The baseline that the shards were gated on.")
def command(shards: tuple[Path, ...], out: Path, key: Path | None, baseline: Path | None) -> None:
    """Verify the bundles of --alice-shard runs, decide their gates, and sign the whole.

    The exit status is 1 if a gate fails, and 6 if the whole is incomplete.
    """
    settings = config.load(project_root(), {"baseline": baseline} if baseline else {})
    try:
        report = merge([bundles.open_bundle(path, settings.root, key) for path in shards], out, settings)
    except OSError as error:
        raise BadInput(f"cannot write to {out} ({error.strerror}); choose another --out") from None
    for rate in report.pass_rates:
        if rate.status != "passed":
            click.secho(printable(line_of(rate, report)), fg="red")
    for text, bold, colour in terminal.summary(report, out):
        click.secho(text, bold=bold, fg=colour)
    failed = any(verdict.status != "passed" for verdict in (*report.pass_rates, report.gate) if verdict)
    raise click.exceptions.Exit(6 if not report.complete else int(failed))
