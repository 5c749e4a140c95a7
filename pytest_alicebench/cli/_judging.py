"""The options of a command that calls a judge model outside a run."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from pytest_alicebench import config
from pytest_alicebench.cli._shared import project_root


def with_judge_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and gives `command` the project's `settings` with them applied."""

    @click.option("--judge", "--alice-judge", multiple=True, metavar="SPEC", help="Default: as configured.")
    @click.option("--approve", "--alice-approve", is_flag=True, help="Permit the judge's calls.")
    @click.option("--budget", "--alice-budget", metavar="USD", help="Permit them, up to this cost.")
    @click.option("--price", "--alice-price", metavar="IN,OUT", help="USD per million tokens.")
    @wraps(command)
    def configured(
        judge: tuple[str, ...], approve: bool, budget: str | None, price: str | None, **others: Any
    ) -> None:
        options = {"judge": judge, "budget": budget, "price": price and price.split(",")}
        given = {name: value for name, value in options.items() if value}
        flags = ["approve"] if approve or budget else []
        command(config.load(project_root(), {**given, "flags": flags}), **others)

    return configured
