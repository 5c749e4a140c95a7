from pathlib import Path

import click

from alicebench_integrity import keys
from pytest_alicebench.bundles import as_bad_input
from pytest_alicebench.folders import user_folder


@click.command()
@click.argument("pem", type=click.Path(path_type=Path, readable=False))
def command(pem: Path) -> None:
    """Trust bundles signed by the public key in PEM."""
    with as_bad_input():
        key = keys.read_public(pem)
        stored = keys.trust(user_folder("keys"), key)
    click.echo(f"Trusted the signer {keys.fingerprint(key)}.\nTo undo this, delete {stored}")
