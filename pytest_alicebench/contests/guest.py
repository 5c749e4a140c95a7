"""Runs in the sandbox, as source, and turns a contest program into a function of one test's input."""

import atexit
import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, ModuleType
from typing import IO, Any, NoReturn

from pytest_alicebench.execution.guest import describe

# Solutions count on the names that the official grader imports for them, in this order.
MODULES = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools operator "
    "io sys json"
)
PREAMBLE = "\n".join(
    [f"from {name} import *" for name in f"{MODULES} builtins typing".split()]
    + [f"import {name}" for name in MODULES.split()]
)


class Crashed(Exception):
    """A test's process ended with a status other than 0."""


def new_module(name: str) -> dict[str, Any]:
    sys.setrecursionlimit(50_000)
    sys.set_int_max_str_digits(0)
    module = sys.modules[name] = ModuleType(name)
    exec(PREAMBLE, vars(module))
    return vars(module)


def method(source: str, name: str) -> Callable[[str], Any]:
    """Each line of the input is one argument. One instance of `Solution` serves every test."""
    names = new_module("contestant")
    exec(compile(source, "<solution>", "exec"), names)
    function = getattr(names["Solution"](), name) if "Solution" in names else names[name]

    def call(arguments: str) -> Any:
        value = function(*map(json.loads, arguments.strip().split("\n")))
        return list(value) if isinstance(value, tuple) else value

    return call


def script(source: str, cpu_s: float) -> Callable[[str], str]:
    """Each test gets a process of its own, with real files as its standard streams."""
    names, code = new_module("__main__"), compile(source, "<solution>", "exec")
    gc.freeze()  # Or each test's first collection would copy every page that it shares.

    def run(text: str) -> str:
        with new_file() as stdin, new_file() as stdout, new_file() as stderr:
            stdin.write(text.encode())
            stdin.seek(0)
            if not (child := os.fork()):
                become(code, names, [stdin, stdout, stderr], cpu_s)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status == -signal.SIGPROF:
                signal.raise_signal(signal.SIGPROF)
            if status:
                last_words = content(stderr).strip().rpartition("\n")[2]
                raise Crashed(last_words if status == 1 and last_words else f"exit status {status}")
            return content(stdout)

    return run


def new_file() -> IO[bytes]:
    """Importing `tempfile` would take a third of a short program's time."""
    file = open(name := os.urandom(8).hex(), "x+b")  # noqa: SIM115, PTH123
    os.unlink(name)  # noqa: PTH108
    return file


def content(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def become(code: CodeType, names: dict[str, Any], streams: list[IO[bytes]], cpu_s: float) -> NoReturn:
    """Run the program, and end as the interpreter would."""
    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream.fileno(), number)
        os.closerange(len(streams), 1024)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, cpu_s)
        try:
            exec(code, names)
        except SystemExit as ending:
            if ending.code:
                raise
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.__stdout__):  # type: ignore[assignment]
            with suppress(ValueError):
                stream.flush()
        names.clear()  # This flushes a writer that the program opened for itself.
        status = 0
    except BaseException as error:
        os.write(2, b"\n" + describe(error).replace(b"\n", b" "))
    finally:
        os._exit(status)
