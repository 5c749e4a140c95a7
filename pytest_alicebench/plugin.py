"""pytest's hooks. Nothing heavy is imported, and nothing happens, until a benchmark is collected."""

import re
from pathlib import Path
from typing import Any

import pytest

from pytest_alicebench import options, tuning
from pytest_alicebench.fixtures import case, judge, sandbox, solver  # noqa: F401
from pytest_alicebench.names import MARKERS

COLLECTOR = pytest.StashKey[Any]()
SHIPPED_SOURCE = re.compile(rb'mark\.bench\(\s*"(shipped|public):')


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """The files that `alicebench init` wrote run only when their folder is asked for."""
    folder = collection_path.parent.parent
    if folder.name != "benches" or collection_path.suffix != ".py":
        return None
    if any(path.is_relative_to(folder.resolve()) for path, _ in options.arguments(config)):
        return None
    return True if SHIPPED_SOURCE.search(collection_path.read_bytes()) else None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    mark = metafunc.definition.get_closest_marker("bench")
    # Other projects use a bare `bench` marker for tests of their own.
    if mark is None or not (mark.args or "axis" in mark.kwargs):
        return
    config = metafunc.config
    if COLLECTOR not in config.stash:
        tuning.prepare(config)
        if hasattr(config, "workerinput"):  # The controller can do its imports while we do ours.
            config.workerinput["alicebench"].send("")
        from pytest_alicebench.run.collector import Collector

        config.stash[COLLECTOR] = Collector(config)
        config.pluginmanager.register(config.stash[COLLECTOR], "alicebench-collector")
    config.stash[COLLECTOR].parametrize(metafunc, mark)


def pytest_sessionfinish(session: pytest.Session) -> None:
    options.fail_idle_gate(session)


def pytest_terminal_summary(terminalreporter: Any, exitstatus: int, config: pytest.Config) -> None:
    """`-m` alone does not reach the files that `pytest_ignore_collect` hides."""
    if exitstatus != pytest.ExitCode.NO_TESTS_COLLECTED or config.args_source == config.ArgsSource.ARGS:
        return
    if config.option.markexpr and (config.rootpath / "benches").is_dir():
        terminalreporter.write_line("alicebench: for the shipped benchmarks, write `pytest benches -m ...`")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Give each xdist worker a line to the controller, over the connection that it already has."""

    def answer(request: str) -> None:
        tuning.prepare(node.config)
        from pytest_alicebench.run.controller import controller_of

        if request:
            controller_of(node.config).serve(channel, request)

    channel = node.workerinput["alicebench"] = node.gateway.newchannel()
    channel.setcallback(answer)
    # These modes tie items to workers, so no other worker may run them ahead.
    node.workerinput["alicebench_pinned"] = node.config.option.dist not in ("load", "worksteal")
