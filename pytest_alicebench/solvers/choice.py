"""From `--alice-solver=SPEC` to a solver."""

import inspect
import pkgutil
import sys
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pytest_alicebench.config import Settings, expand, validate
from pytest_alicebench.errors import BadInput
from pytest_alicebench.registry import find
from pytest_alicebench.solvers import Solver

# Listed rather than imported: the HTTP client is slow to load, and most runs need none.
PROVIDERS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("providers"))])]
PROVIDERS += entry_points(group="alicebench.solvers.providers").names


def typed(spec: str, settings: Settings) -> bool:
    """Written on the command line, so its files are looked for from the current folder."""
    return "typed_solver" in settings.flags and spec not in settings.solvers


def table_of(spec: str, settings: Settings) -> tuple[dict[str, Any], str]:
    """The settings that a spec stands for, and where they were written."""
    if spec in settings.solvers:
        where = f"[tool.alicebench.solvers.{spec}]"
        table = expand(settings.solvers[spec], where)
    else:
        where = repr(spec)
        kind, _, target = spec.partition(":")
        table = {"kind": kind, "target": target}
    if "kind" not in table:
        raise BadInput(f'{where} has no kind; add one, such as kind = "http"')
    paths = ["instructions_file", "data", "build", "seed", "keep_data"]
    paths += ["profile"] * str(table.get("profile")).endswith((".yaml", ".yml"))
    paths += ["target"] * (table["kind"] == "replay" and not typed(spec, settings))
    paths += ["program"] * ("/" in str(table.get("program")))
    for key in paths:
        if isinstance(path := table.get(key), str) and path:
            table[key] = str(settings.root / Path(path).expanduser())
    return {"fallback_price": settings.price} | table, where


def choose(spec: str, settings: Settings) -> Solver:
    table, where = table_of(spec, settings)
    if table["kind"] in PROVIDERS:
        from pytest_alicebench.solvers.model import Model
        from pytest_alicebench.solvers.providers import Options

        return Model(spec, validate(Options, table, where))
    try:
        build = find("solvers", str(table["kind"]), "build")
    except BadInput as error:
        configured = f", or the configured {', '.join(settings.solvers)}" if settings.solvers else ""
        raise BadInput(f"solver {where}: {error}, {', '.join(PROVIDERS)}{configured}") from None
    # The `pytest` command, unlike `python -m pytest`, does not make the project importable.
    folders = (Path.cwd(), settings.root) if typed(spec, settings) else (settings.root, Path.cwd())
    sys.path.extend(folder for folder in map(str, folders) if folder not in sys.path)
    model = inspect.signature(build, eval_str=True).parameters["options"].annotation
    solver: Solver = build(spec, validate(model, table, where))
    return solver
