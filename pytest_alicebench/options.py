"""The `--alice-*` command-line options."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_alicebench.errors import BadInput

VALUES = {
    "solver": (
        "SPEC",
        "reference, null, replay:PATH, python:MODULE:FUNCTION, PROVIDER:MODEL or a configured name",
    ),
    "judge": ("SPEC", "the model for judges that need one; repeat it to let several vote"),
    "data": ("NAME=PATH", "read benchmark NAME from this file or folder"),
    "seeds": ("N", "repeat each case N times"),
    "sandbox": ("KIND", "auto, bwrap or docker"),
    "concurrency": ("N", "attempts in flight over the whole run"),
    "shard": ("I/N", "run only the I-th of N parts; `alicebench merge` joins them"),
    "out": ("DIR", "write this run's files here"),
    "budget": ("USD", "permit a paid run, and cap it"),
    "price": ("IN,OUT", "USD per million tokens, for a model that the price table lacks"),
    "min_score": ("S", "fail when the overall score is under S"),
    "baseline": ("BUNDLE", "fail when the run is worse than this one"),
    "baseline_key": ("PUBLIC.pem", "accept the baseline only if this key signed it"),
    "tolerance": ("POINTS", "let a benchmark lose this much to the baseline"),
}
REPEATABLE = ("solver", "judge", "data")
FLAGS = {
    "resume": "continue an incomplete run",
    "cache": "reuse solver replies from earlier runs",
    "plan": "print items, calls and estimated cost; run nothing",
    "approve": "permit a paid run beyond micro-validation",
    "allow_mismatch": "compare runs whose cases, data or judges differ",
    "update": "record golden files",
    "no_gate": "ignore the configured gates",
}


class Afresh(argparse.Action):
    """For `selfcheck` and `regrade`: drops the solvers and gates that a project's `addopts` put before it."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, *_: Any, **__: Any) -> None:
        for name in ("solver", "min_score", "baseline"):
            setattr(namespace, f"alice_{name}", None)


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("alicebench", "agent benchmarks (write these as --option=VALUE)")
    for name, (metavar, text) in VALUES.items():
        action = "append" if name in REPEATABLE else "store"
        group.addoption(f"--alice-{name.replace('_', '-')}", action=action, metavar=metavar, help=text)
    for name, text in FLAGS.items():
        group.addoption(f"--alice-{name.replace('_', '-')}", action="store_true", help=text)
    group.addoption("--alice-afresh", action=Afresh, nargs=0, help=argparse.SUPPRESS)


def overrides(config: pytest.Config) -> dict[str, Any]:
    """The options that were given, in the shape of `Settings`."""
    given = {name: value for name in VALUES if (value := config.getoption(f"alice_{name}")) is not None}
    here = config.invocation_params.dir
    for name in given.keys() & {"out", "baseline", "baseline_key"}:
        given[name] = here / Path(given[name]).expanduser()
    pairs = [text.split("=", 1) for text in given.get("data", ())]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise BadInput(
            "--alice-data takes a benchmark and a path, as in --alice-data=humaneval=HumanEval.jsonl"
        )
    given["data"] = {name: here / Path(path).expanduser() for name, path in pairs}
    if "price" in given:
        given["price"] = given["price"].split(",")
        if len(given["price"]) != 2:
            raise BadInput("--alice-price takes IN,OUT in USD per million tokens, as in --alice-price=3,15")
    flags = {name for name in FLAGS if config.getoption(f"alice_{name}")}
    if "no_gate" in flags and asks_for_a_gate(config):
        raise BadInput("--alice-no-gate contradicts --alice-min-score and --alice-baseline; remove one")
    if "cache" in flags:
        given["cache"] = True
    # Only a budget typed for this run approves it. One in the config just caps it.
    if "budget" in given:
        flags.add("approve")
    if "solver" in given:
        flags.add("typed_solver")
    return given | {"flags": flags - {"cache"}}


def asks_for_a_gate(config: pytest.Config) -> bool:
    return any(config.getoption(f"alice_{name}") is not None for name in ("min_score", "baseline"))


def as_typed(config: pytest.Config, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if (given := config.getoption(f"alice_{name}")) is not None:
            yield from (f"--alice-{name}={value}" for value in (given if name in REPEATABLE else [given]))


def arguments(config: pytest.Config) -> list[tuple[Path, str]]:
    """Each path that pytest was asked to collect, with the rest of its node id."""
    parts = (argument.partition("::") for argument in config.args)
    return [((config.invocation_params.dir / path).resolve(), node) for path, _, node in parts]


def fail_idle_gate(session: pytest.Session) -> None:
    """A gate that was asked for, but had no benchmark to judge, must not pass on ordinary tests alone."""
    config = session.config
    if session.exitstatus or hasattr(config, "workerinput") or not asks_for_a_gate(config):
        return
    if not getattr(config.pluginmanager.get_plugin("alicebench-controller"), "keys", None):
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
        print("\nalicebench: the gate had no benchmark to judge; check the path and -m", file=sys.stderr)
