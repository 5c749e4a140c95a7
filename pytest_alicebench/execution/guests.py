"""Makes a program for the function runner of our own modules, which its sandbox cannot import."""

from functools import cache
from importlib.resources import files

from pytest_alicebench.execution.runner import Program

ROOT = "pytest_alicebench"

# Under its own file name, so that an error never takes one of our lines for the candidate's.
INSTALL = """
import sys, types
if {name!r} not in sys.modules:
    module = types.ModuleType({name!r})
    exec(compile({source!r}, {name!r}, "exec"), vars(module))
    sys.modules[{name!r}] = module
module = sys.modules[{name!r}]
"""


@cache
def installer(module: str) -> str:
    source = files(ROOT).joinpath(f"{module.replace('.', '/')}.py").read_text("utf-8")
    return INSTALL.format(name=f"{ROOT}.{module}", source=source)


def program(modules: list[str], function: str, *arguments: object) -> Program:
    """What that function of the last module returns for these arguments, which must be literals."""
    return Program(tuple(map(installer, modules)), f"module.{function}(*{arguments!r})")
