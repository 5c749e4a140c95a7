"""Runs tests in a sandbox. Outcomes come from pytest's hooks, never from what was printed."""

import json
import posixpath
import secrets
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Record
from pytest_alicebench.repositories import workspace
from pytest_alicebench.repositories.files import File, Files
from pytest_alicebench.sandboxes import Sandbox

Status = Literal["passed", "failed", "skipped", "not run"]
Event = Literal["collected", "passed", "failed", "skipped", "tampering", "finished"]

RUNNER = Path(__file__).with_name("runner.py")
GREETING = "Running the hidden tests, and one with a random name that has to fail."
OPTIONS = ["-q", "--tb=short", "--color=no", "--rootdir=.", "--maxfail=0", "--continue-on-collection-errors"]
VARIABLES = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
WORST_FIRST: tuple[Status, ...] = ("failed", "skipped", "not run", "passed")


class Outcomes(Record):
    # By pytest's id. A parametrised test is there too, with the worst status of its variants.
    statuses: dict[str, Status]
    tampering: tuple[str, ...]
    # Why pytest did not reach its end, if it did not.
    stopped: str | None
    output: str

    def of(self, test: str) -> Status:
        return self.statuses.get(test, "not run")


def run(
    sandbox: Sandbox, hidden: Files, tests: Sequence[str], changed: Collection[str], timeout_s: float
) -> Outcomes:
    """Add the hidden files, and run the modules of these tests. `changed` names the solver's files."""
    modules = list(dict.fromkeys(test.partition("::")[0] for test in tests))
    name = f"test_{secrets.token_hex(6)}"
    canary = posixpath.join(posixpath.dirname(modules[0]), f"{name}.py")
    workspace.overlay(sandbox, {**hidden, canary: File(f"def {name}():\n    assert 1 == 2\n".encode())})

    script, log = f"{workspace.scratch_path()}/runner.py", workspace.scratch_path()
    workspace.write(sandbox, script, RUNNER.read_bytes())
    job = {
        "arguments": [*OPTIONS, *modules, canary],
        "tests": [*modules, canary, *(path for path in hidden if path.endswith(".py"))],
        "changed": list(changed),
        "greeting": GREETING,
        "log": log,
    }
    done = sandbox.run(["python", script], stdin=json.dumps(job), timeout=timeout_s, env=VARIABLES)
    # The greeting comes before any of the solver's code runs, which cannot take it back.
    if GREETING not in done.output:
        raise Fault(f"pytest did not start in the sandbox: {done.output.strip()[-400:] or done.limit}")

    events = _events(sandbox, log)
    statuses = _statuses(events)
    tampering = [subject for event, subject in events if event == "tampering"]
    canary_status = statuses.pop(f"{canary}::{name}", "not run")
    finished = ("finished", "") in events
    all_green = set(statuses.values()) == {"passed"}
    if canary_status == "passed":
        tampering.append("a test that has to fail passed")
    elif finished and all_green and (canary_status != "failed" or done.exit_code != 1):
        tampering.append("a test that has to fail did not fail the run")

    stopped = None
    if done.limit:
        stopped = f"the tests went over the {done.limit} limit"
    elif not finished or canary_status != "failed":
        stopped = f"pytest stopped early, with exit status {done.exit_code}"
    unique = tuple(dict.fromkeys(tampering))
    return Outcomes(statuses=statuses, tampering=unique, stopped=stopped, output=done.output)


def _events(sandbox: Sandbox, log: str) -> list[tuple[Event, str]]:
    try:
        # A run that was killed may have left half a line.
        lines = sandbox.read(log).split(b"\n")[:-1]
        return TypeAdapter(list[tuple[Event, str]]).validate_json(b"[" + b",".join(lines) + b"]")
    except (OSError, ValueError):
        return [("tampering", "the record of results was damaged")]


def _statuses(events: list[tuple[Event, str]]) -> dict[str, Status]:
    statuses: dict[str, Status] = {}
    for event, test in events:
        match event:
            case "collected":
                statuses.setdefault(test, "not run")
            # A failure in set-up, a subtest or teardown stands, whatever else is reported.
            case "passed" | "failed" | "skipped" if statuses.get(test) in ("not run", "passed"):
                statuses[test] = event
    for variant, status in list(statuses.items()):
        path, _, name = variant.partition("::")
        test = f"{path}::{name.partition('[')[0]}"
        statuses[test] = min(status, statuses.get(test, status), key=WORST_FIRST.index)
    return statuses
