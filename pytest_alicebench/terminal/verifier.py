"""Runs a task's own tests on a machine, and reads their reward."""

import json
import math
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.terminal import machine
from pytest_alicebench.terminal.machine import REWARDS, TESTS

if TYPE_CHECKING:
    from pytest_alicebench.tasks.harbor import TerminalTask

# In order of precedence.
REWARD_FILES = "reward.json reward.txt"
REPORT = "ctrf.json"
UNREACHABLE = re.compile(
    r"Temporary failure (resolving|in name)|Could not resolve|Network is unreachable|Unable to locate package"
    r"|No matching distribution|Failed to (fetch|download)|command not found|No module named '?pytest"
)
# The gap is bounded, or an agent's long output would take quadratic time to search.
TESTS_RAN = re.compile(r"\d (passed|failed|errors?)\b.{0,100} in \d|^Ran \d+ tests? in", re.MULTILINE)
# The folders are mounts, so they are emptied in place. It fails if anything is left, or the disk is full.
EMPTY = 'mkdir -p "$@"; chmod -R u+rwx "$@"; find "$@" -mindepth 1 -delete && echo >"$2/room" && rm "$2/room"'
# Takes the rewards away and then puts zeros there. It says `steady` only if both states last.
# Many short sleeps stretch on a busy machine, just as the loop of an agent's process does.
WATCH = f"""cd "$1" || exit
pause() {{ for _ in {"1 " * 20}; do sleep 0.01; done; }}
rm -f {REWARD_FILES}; pause
for name in {REWARD_FILES}; do [ ! -e $name ] && echo 0 > $name || exit; done; pause
for name in {REWARD_FILES}; do [ "$(head -c 9 $name)" = 0 ] || exit; done
echo steady"""


class Graded(NamedTuple):
    reward: float
    failed_tests: list[str]
    last_line: str


class Ungraded(NamedTuple):
    """The verifier reached no verdict. This does not say whose doing that was."""

    problem: str
    last_words: str = ""

    def __str__(self) -> str:
        return f"the verifier {self.problem}: {' '.join(self.last_words[-200:].split())}".removesuffix(": ")


def run(task: "TerminalTask", sandbox: Sandbox, keep_log: Callable[[str], None]) -> Graded | Ungraded:
    tests, wanted = task.folder / "tests", task.spec.verifier
    source = b"\n".join(file.read_bytes() for file in machine.texts_in(tests))
    # The agent's services stay up, so the tests are pointed at a folder that it has never heard of.
    rewards = f"/dev/shm/.{secrets.token_hex(8)}" if REWARDS.encode() in source else REWARDS
    # A file that the tests never mention cannot outrank the one that they do.
    names = " ".join(name for name in REWARD_FILES.split() if name.encode() in source) or REWARD_FILES
    if (emptied := sandbox.run(["sh", "-c", EMPTY, "sh", TESTS, rewards])).exit_code:
        return Ungraded("found its folders blocked", emptied.output)
    sandbox.set_network(task.online["verifier"])
    try:
        variables = task.options.resolve(wanted.env)
        done = machine.run_script(sandbox, tests / "test.sh", TESTS, wanted.timeout_sec, variables, rewards)
    except OSError as error:
        return Ungraded("could not be copied in", str(error))
    keep_log(output := done.output.replace(rewards, REWARDS))
    if done.limit:
        return Ungraded(f"was stopped at its {done.limit} limit", output)
    if not (found := reward_file(sandbox, rewards, names)):
        return Ungraded("wrote no reward", output)
    if (reward := parse(*found)) is None:
        return Ungraded("wrote no finite reward", repr(found[1][:80]))
    failed = failed_tests(sandbox, rewards)
    stranded = task.verifier_installs and UNREACHABLE.search(output) and not TESTS_RAN.search(output)
    if reward <= 0 and failed is None and (stranded or REPORT in task.verifier_script):
        return Ungraded("never ran its tests", output)
    if reward > 0 and "steady" not in sandbox.run(["sh", "-c", WATCH, "sh", rewards]).output.split():
        return Ungraded("found that another process keeps changing its reward")
    failed = failed or re.findall(r"(?m)^FAILED \S*?::(\S+)", output)
    return Graded(reward, failed, output.strip().rpartition("\n")[2][-200:])


def reward_file(sandbox: Sandbox, folder: str = REWARDS, names: str = REWARD_FILES) -> tuple[str, str] | None:
    """The name and content of the one that counts."""
    show = f"for name in {names}; do [ -f $name ] && echo $name && exec head -c 100000 $name; done"
    done = sandbox.run(["sh", "-c", f'cd "$1" || exit; {show}', "sh", folder])
    name, _, content = done.output.partition("\n")
    return None if done.exit_code else (name, content)


def parse(name: str, content: str) -> float | None:
    """Of several named rewards, the one called `reward` counts, or else their mean."""
    with suppress(ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        named = json.loads(content) if name.endswith(".json") else {"reward": float(content)}
        if all(map(math.isfinite, named.values())):
            return float(named["reward"] if "reward" in named else fmean(named.values()))
    return None


def failed_tests(sandbox: Sandbox, folder: str) -> list[str] | None:
    """None if there is no report."""
    with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
        tests = json.loads(sandbox.read(f"{folder}/{REPORT}"))["results"]["tests"]
        return [str(test["name"]) for test in tests if test["status"] == "failed"]
    return None
