import gc
from contextlib import suppress
from pathlib import Path

import click

from pytest_alicebench.bundles import HOW_TO_TRUST
from pytest_alicebench.site.build import build
from pytest_alicebench.site.server import Server, check_exposure
from pytest_alicebench.text import printable

PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=PATH)
@click.option("--out", default="site", show_default=True, type=PATH, metavar="DIR")
@click.option("--arena", multiple=True, type=PATH, metavar="DIR", help="A folder of `alicebench arena`.")
@click.option("--serve", is_flag=True, help="Then serve the site until interrupted.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback it needs a password.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), metavar="N")
@click.option(
    "--password", envvar="ALICEBENCH_SITE_PASSWORD", show_envvar=True, help="Any user name will do."
)
def command(
    bundles: tuple[Path, ...],
    out: Path,
    arena: tuple[Path, ...],
    serve: bool,
    host: str,
    port: int,
    password: str | None,
) -> None:
    """Build a static site and leaderboard. Each BUNDLE is a bundle, or a run's folder.

    A bundle that fails verification is left out. Files in DIR that are not the site's own are left alone.
    """

    def warn(message: str) -> None:
        click.echo(printable(message), err=True)

    if serve:
        check_exposure(host, password)
    # Reports stay in memory to the end, and searching them for garbage took a quarter of the time.
    gc.set_threshold(200_000)
    runs = build(bundles, out, arena, warn)
    for run in runs:
        if run.marks:
            warn(f"not ranked: {run.stored.path} ({', '.join(run.marks)})")
    if not all(run.bundle.trusted for run in runs):
        warn(HOW_TO_TRUST)
    results = sum(len(run.results) for run in runs)
    click.echo(f"{len(runs)} run{'s' * (len(runs) > 1)}, {results:,} results: {out / 'index.html'}")
    if serve:
        with Server(out, host, port, password) as server, suppress(KeyboardInterrupt):
            click.echo(f"Serving {server.url} until Ctrl-C")
            server.serve_forever()
