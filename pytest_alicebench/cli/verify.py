from pathlib import Path

import click

from alicebench_integrity.keys import fingerprint
from alicebench_integrity.verify import verify
from pytest_alicebench import bundles
from pytest_alicebench.errors import BadInput


@click.command()
@click.argument("bundle", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--key",
    type=click.Path(path_type=Path, readable=False),
    metavar="PUBLIC.pem",
    help="Trust this key and no other.",
)
def command(bundle: Path, key: Path | None) -> None:
    """Check offline that a bundle is intact and trusted.

    Exits 0 if it is both, and 1 otherwise. Without --key, the trusted keys are your own, those added by
    `alicebench trust`, and trusted_keys in the nearest pyproject.toml.
    """
    try:
        trusted = bundles.trusted_keys(key=key)
        with bundles.as_bad_input():
            found = verify(bundles.located(bundle), trusted)
    except BadInput as error:
        click.echo(f"error: {error}", err=True)
        raise click.exceptions.Exit(1) from error

    reasons = {fingerprint(each): reason for each, reason in trusted.items()}
    verdict = "intact and trusted" if found.trusted else "intact, not trusted"
    click.secho(f"{bundle}: {verdict}", fg="green" if found.trusted else "red", bold=True)
    facts = {
        "signer": found.signer,
        "trusted as": reasons.get(found.signer),
        "fingerprint": found.fingerprint,
        "run": "complete" if found.predicate.get("complete") is True else "incomplete",
        "files": f"{len(found.digests)} checked, {len(found.withheld)} withheld",
    }
    for label, value in facts.items():
        if value:
            click.echo(f"  {label:<13}{value}")
    if not found.trusted:
        click.echo(f"The signer is not the key in {key}." if key else bundles.HOW_TO_TRUST, err=True)
        raise click.exceptions.Exit(1)
