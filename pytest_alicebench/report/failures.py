"""Amends pytest's own lists of failures and errors."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy

import pytest

from pytest_alicebench.records import grouped
from pytest_alicebench.report.verdicts import RunTest
from pytest_alicebench.secrets import Secrets
from pytest_alicebench.text import printable


def amend(reporter: pytest.TerminalReporter, tests: Iterable[RunTest], secrets: Secrets) -> None:
    count_failures(reporter, tests, secrets)
    if reporter.verbosity <= 0 and "error" in reporter.stats:
        # Only these two lists are shortened: pytest's last line and other plugins still count every error.
        for name in ("summary_errors", "short_test_summary"):
            setattr(reporter, name, errors_folded(reporter)(getattr(reporter, name)))


def count_failures(reporter: pytest.TerminalReporter, tests: Iterable[RunTest], secrets: Secrets) -> None:
    """Put a failed gate among pytest's failures, so that its last line agrees with the exit status."""
    for test in tests:
        if test.status == "failed":
            name = printable(test.name)
            text = printable(secrets.mask(test.message if test.name == "gate" else test.text))
            report = pytest.TestReport(
                f"alicebench::{name}", ("alicebench", None, name), {}, "failed", text, "call"
            )
            reporter._add_stats("failed", [report])


@contextmanager
def errors_folded(reporter: pytest.TerminalReporter) -> Iterator[None]:
    """An agent that is down gives every item the same error, which is worth reading once."""
    errors = reporter.stats["error"]
    reporter.stats["error"] = [standing_for(alike) for alike in grouped(errors, likeness).values()]
    try:
        yield
    finally:
        reporter.stats["error"] = errors


def likeness(report: pytest.TestReport) -> object:
    is_item = getattr(report, "alice_outcome", None) == "error"
    # Under xdist, `longreprtext` would name the worker.
    return (str(report.longrepr), *map(tuple, report.sections)) if is_item else id(report)


def standing_for(alike: list[pytest.TestReport]) -> pytest.TestReport:
    first = copy(alike[0])
    if len(alike) > 1:
        first.sections = [*first.sections, (f"{len(alike)} items have this error", "Add -v to list each.")]
    return first
