import click

from alicebench_integrity.keys import public_pem
from pytest_alicebench.bundles import signing_key


@click.command()
def command() -> None:
    """Print your public key as PEM.

    Others need it to trust your bundles. The key pair is made on first use.
    """
    click.echo(public_pem(signing_key().verify_key), nl=False)
