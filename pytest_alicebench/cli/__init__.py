"""The `alicebench` command. Each subcommand is a module here with a click command called `command`."""

import ast
import builtins  # The command module `list` hides the builtin here.
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from pytest_alicebench.errors import AliceError

USAGE_ERROR = 4


@contextmanager
def refusals() -> Iterator[None]:
    """Bad usage and bad input end in a message and pytest's status for them, never a traceback."""
    try:
        yield
    except click.UsageError as error:
        error.show()
        raise SystemExit(USAGE_ERROR) from None
    except AliceError as error:
        click.echo(f"error: {error}", err=True)
        raise SystemExit(USAGE_ERROR) from None


def summary(name: str) -> str:
    """A command's first line of help, read from its source: importing every command takes half a second."""
    module = ast.parse(Path(__file__).with_name(f"{name}.py").read_bytes())
    [command] = (node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "command")
    return click.Command(name, help=ast.get_docstring(command)).get_short_help_str(200)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> builtins.list[str]:
        modules = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in (valid := self.list_commands(ctx)):
            ctx.fail(f"unknown command {name!r}; choose from {', '.join(valid)}")
        command: click.Command = import_module(f"{__name__}.{name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary(name)) for name in self.list_commands(ctx)])

    def parse_args(self, ctx: click.Context, args: builtins.list[str]) -> builtins.list[str]:
        with refusals():
            return super().parse_args(ctx, args or ["--help"])

    def invoke(self, ctx: click.Context) -> Any:
        with refusals():
            return super().invoke(ctx)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-alicebench", message="%(prog)s %(version)s")
def main() -> None:
    """AI-agent benchmarks as pytest tests. Run them with `pytest benches`."""
