"""The hooks of the process that owns the run: xdist's controller, or pytest itself without xdist."""

import signal
import threading
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import pytest

from pytest_alicebench import config as configuration
from pytest_alicebench import options
from pytest_alicebench.errors import AliceError
from pytest_alicebench.money import economy
from pytest_alicebench.records import Key
from pytest_alicebench.report import failures, junit, terminal
from pytest_alicebench.report.model import Report
from pytest_alicebench.report.verdicts import FinishedRun
from pytest_alicebench.run import finish, link, progress, shards
from pytest_alicebench.run.coordinator import Coordinator
from pytest_alicebench.run.crashes import Crashes, forgive_late_commands
from pytest_alicebench.run.schedule import INTERRUPT_GRACE_S
from pytest_alicebench.run.status import exit_status
from pytest_alicebench.secrets import Secrets
from pytest_alicebench.text import printable

NAME = "alicebench-controller"
creation = threading.RLock()


def controller_of(config: pytest.Config) -> "Controller":
    with creation:
        if not config.pluginmanager.has_plugin(NAME):
            config.pluginmanager.register(Controller(config), NAME)
        controller: Controller = config.pluginmanager.get_plugin(NAME)  # type: ignore[assignment]
        return controller


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.state: Coordinator | None = None
        self.announced = False
        self.ended = threading.Event()
        self.failures = 0
        self.keys: dict[str, Key] = {}
        self.report: Report | None = None
        self.problem: str | None = None

    def coordinator(self) -> Coordinator:
        with creation:
            if self.state is None:
                option = self.config.option
                self.state = Coordinator(
                    configuration.load(self.config.rootpath, options.overrides(self.config)),
                    workers=worker_count(self.config),
                    max_failures=option.maxfail or 0,
                    listing=option.collectonly
                    or option.setuponly
                    or option.showfixtures
                    or option.show_fixtures_per_test,
                )
            return self.state

    def serve(self, channel: Any, request: str) -> None:
        link.serve(self.coordinator, channel, request)

    @property
    def running(self) -> Coordinator | None:
        return self.state if hasattr(self.state, "folder") else None

    @property
    def reporter(self) -> pytest.TerminalReporter | None:
        return self.config.pluginmanager.get_plugin("terminalreporter")

    def announce(self) -> list[str]:
        """Take up the plan, once there is one, and return the header."""
        if self.announced or not (self.state and self.state.proposal):
            return []
        self.announced = True
        self.keys = dict(zip(self.state.proposal.node_ids, self.state.proposal.plan.items, strict=True))
        lines = [*self.state.proposal.header, *self.state.notices]
        if "plan" in self.state.settings.flags:
            lines += ["", *economy.describe(self.state.proposal.estimates)]
        if self.running:
            self.config.pluginmanager.register(Crashes(self.config, self.running, self.keys))
            self.interrupt_on_sigterm()
            progress.start(self.running, self.ended)
        return [printable(line) for line in lines]

    def interrupt_on_sigterm(self) -> None:
        """CI systems cancel a job with SIGTERM, which should leave a bundle as Ctrl-C does."""
        if threading.current_thread() is threading.main_thread() and not signal.getsignal(signal.SIGTERM):
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        for line in self.announce():
            if self.reporter:
                self.reporter.write_line(line)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        forgive_late_commands(node)
        self.pytest_collection_finish()

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.failed and getattr(report, "alice_outcome", None) == "error":
            return "error", "E", "ERROR"
        return ("", "", "") if report.outcome == "rerun" and report.when == "???" else None  # type: ignore[comparison-overlap]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and getattr(report, "alice_outcome", None) == "unsolved":
            self.add_diff(report)
        self.failures += report.failed
        if self.running and 0 < (self.config.option.maxfail or 0) <= self.failures:
            self.running.stop("pytest stopped at a failure")

    def add_diff(self, report: Any) -> None:
        """A reason is short. A verdict's diff goes below it, in the terminal and in JUnit."""
        key = self.keys.get(report.nodeid)
        if not (self.running and key and hasattr(report.longrepr, "addsection")):
            return
        folder = self.running.folder
        if key in folder.trace_places and not folder.plan.benches[key.bench].private:
            for verdict in folder.journal.event_at(folder.trace_places[key])["trace"]["verdicts"]:
                if diff := verdict["details"].get("golden_diff"):
                    report.longrepr.addsection("diff", printable(diff))

    def pytest_keyboard_interrupt(self) -> None:
        if running := self.running:
            running.stop("the run was interrupted")
            # Replies on their way are paid for, so they get a moment to arrive.
            with running.changed, suppress(KeyboardInterrupt):
                running.changed.wait_for(lambda: not running.schedule.running, INTERRUPT_GRACE_S)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        yield  # Workers end, and pytest writes its JUnit file.
        self.ended.set()
        if not (coordinator := self.running):
            planning = self.state and "plan" in self.state.settings.flags and self.keys
            if planning or (
                self.is_spare_shard() and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
            ):
                session.exitstatus = pytest.ExitCode.OK
            return
        try:
            self.report = finish.finish(coordinator)
            self.tell(
                FinishedRun(
                    self.config, coordinator.settings, self.report, {k: n for n, k in self.keys.items()}
                )
            )
        except (AliceError, OSError) as error:
            self.problem = f"alicebench could not finish: {error}. Correct that, then add --alice-resume."
        finally:
            coordinator.folder.close()
            coordinator.purse.ledger.close()
        report = None if self.problem else self.report
        session.exitstatus = exit_status(session.exitstatus, report, any_test_failed=session.testsfailed > 0)

    def is_spare_shard(self) -> bool:
        """A CI matrix may have more jobs than the plan has cases."""
        shard = self.state and self.state.proposal and self.state.proposal.plan.shard
        return bool(shard and shard.items_sha256 != shards.items_digest([]))

    def tell(self, run: FinishedRun) -> None:
        secrets = Secrets(run.settings)
        if self.reporter:
            failures.amend(self.reporter, run.tests(), secrets)
        if self.config.option.xmlpath:
            junit.amend(run, secrets)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.running and self.report:
            terminal.show(terminalreporter, self.report, self.running.folder.path)
        if self.problem:
            terminalreporter.write_line(self.problem, red=True)


def worker_count(config: pytest.Config) -> int:
    session: Any = config.pluginmanager.get_plugin("dsession")
    return len(session.nodemanager.specs) if session else 1
