import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import click

from pytest_alicebench import config
from pytest_alicebench.cli._shared import project_root, show_table
from pytest_alicebench.collection import needs
from pytest_alicebench.collection.benchmark import shipped_benchmarks
from pytest_alicebench.errors import AliceError
from pytest_alicebench.folders import user_folder
from pytest_alicebench.solvers.choice import choose

Status = Literal["ok", "optional", "FIX"]


@click.command()
def command() -> None:
    """Check each prerequisite, and name the fix.

    Exits 1 if something needs fixing. What only some benchmarks need is marked optional.
    """
    found = list(findings())
    show_table(("Status", "Check", "Remedy"), found)
    raise SystemExit(int(any(status == "FIX" for status, _, _ in found)))


def findings() -> Iterator[tuple[Status, str, str]]:
    root = project_root()
    yield (checked := check("settings", partial(config.load, root)))
    settings = config.load(root) if checked[0] == "ok" else config.Settings(root=root)
    yield check("user folders", try_user_folders)
    for spec in settings.solver:
        yield check(f"solver {spec}", partial(choose, spec, settings))
    benchmarks = shipped_benchmarks()
    for need in sorted({need for each in benchmarks for need in each.needs}):
        if (remedy := needs.missing(need, settings)) is None:
            yield "ok", need, ""
        else:
            users = ", ".join(each.name for each in benchmarks if need in each.needs)
            yield "FIX" if need == "sandbox" else "optional", need, f"{remedy} (for {users})"


def check(name: str, action: Callable[[], object]) -> tuple[Status, str, str]:
    try:
        action()
    except AliceError as error:
        return "FIX", name, str(error)
    return "ok", name, ""


def try_user_folders() -> None:
    for folder in (user_folder("keys"), user_folder("cache"), user_folder("datasets"), user_folder("ledger")):
        try:
            tempfile.TemporaryFile(
                dir=next(path for path in (folder, *folder.parents) if path.exists())
            ).close()
        except OSError as error:
            raise AliceError(f"cannot write {folder} ({error.strerror}); set ALICEBENCH_HOME") from None
