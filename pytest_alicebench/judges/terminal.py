"""Runs a terminal task's own tests on the machine that the agent left, and takes their reward."""

import json
import math
import re
import secrets
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING, Any

from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.scoring import flags
from pytest_alicebench.tasks.harbor import TerminalTask
from pytest_alicebench.terminal import machine, tampering
from pytest_alicebench.terminal.consent import how_to_allow
from pytest_alicebench.terminal.machine import REWARDS, TESTS

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

# In order of precedence.
REWARD_FILES = "reward.json reward.txt"
REPORT = "ctrf.json"
PUBLISHED = (r"tbench\.ai", r"(github(usercontent)?\.com|huggingface\.co)/[\w./-]{0,100}terminal-bench")
UNREACHABLE = re.compile(
    r"Temporary failure (resolving|in name)|Could not resolve|Network is unreachable|Unable to locate package"
    r"|No matching distribution|Failed to (fetch|download)|command not found|No module named '?pytest"
)
# Gaps are bounded, or an agent's long output would take quadratic time to search.
TESTS_RAN = re.compile(r"\d (passed|failed|errors?)\b.{0,100} in \d|^Ran \d+ tests? in", re.MULTILINE)
TESTS_BEGAN = re.compile(r"(?m)^collected \d+ items?")
# The folders are mounts, so they are emptied in place. It fails if anything is left, or the disk is full.
EMPTY = 'mkdir -p "$@"; chmod -R u+rwx "$@"; find "$@" -mindepth 1 -delete && echo >"$2/room" && rm "$2/room"'
# Takes the rewards away and then puts zeros there, and tells if either state does not last.
WATCH = f"""mkdir -p "$1"; cd "$1" || exit
rm -f {REWARD_FILES}; sleep 0.2
for name in {REWARD_FILES}; do [ -f $name ] && echo changed; echo 0 > $name || exit; done; sleep 0.2
for name in {REWARD_FILES}; do [ "$(head -c 9 $name)" = 0 ] || echo changed; done"""


def judge(task: TerminalTask, attempt: Attempt, trial: "Trial") -> Verdict:
    sandbox, spec, online = trial.sandbox, task.spec, task.online
    changed = tampering.inspect(sandbox, task.verifier_script, task.options.replaceable_tools)
    wanted = {"agent": spec.wants_network(spec.agent), "verifier": spec.wants_network(spec.verifier)}
    checks: dict[str, Any] = {
        "verification": "shared",
        "agent_network": online["agent"],
        "verifier_network": online["verifier"],
        "network_withheld": wanted != online,
        "replaced_tools": bool(changed.replaced),
        "added_tools": bool(changed.added),
        "looked_up": trial.solver.identity.pace != "local" and flags.mentions(attempt, PUBLISHED),
    }
    details: dict[str, Any] = changed._asdict()
    if changed.replaced:
        reason = f"the agent replaced what the verifier relies on: {', '.join(changed.replaced)}"
        return Verdict(passed=False, reason=reason, checks=checks, details=details)

    checks["planted_reward"] = bool(reward_file(sandbox, REWARDS))
    # The agent's services stay up, so the tests are pointed at a folder that it has never heard of.
    tests = task.folder / "tests"
    source = b"\n".join(file.read_bytes() for file in machine.texts_in(tests))
    rewards = f"/dev/shm/.{secrets.token_hex(8)}" if REWARDS.encode() in source else REWARDS
    # A file that the tests never mention cannot outrank the one that they do.
    names = " ".join(name for name in REWARD_FILES.split() if name.encode() in source) or REWARD_FILES
    if sandbox.run(["sh", "-c", EMPTY, "sh", TESTS, rewards]).exit_code:
        return Verdict(passed=False, reason="the agent blocked the verifier's folders", checks=checks)
    sandbox.set_network(online["verifier"])
    variables = task.options.resolve(spec.verifier.env)
    done = machine.run_script(
        sandbox, tests / "test.sh", TESTS, spec.verifier.timeout_sec, variables, rewards
    )
    output = done.output.replace(rewards, REWARDS)
    trial.attach("verifier.log", output.encode())
    last_words = " ".join(output[-200:].split())
    if done.limit and (TESTS_BEGAN.search(output) or not task.verifier_installs):
        # With its set-up behind it, a verifier runs what the agent left, which may never end.
        reason = f"the tests were stopped at their {done.limit} limit: {last_words}"
        return Verdict(passed=False, reason=reason, checks=checks, details=details)
    if done.limit:
        raise Fault(f"verifier_setup: the verifier was stopped at its {done.limit} limit: {last_words}")

    found, failed = reward_file(sandbox, rewards, names), failed_tests(sandbox, rewards)
    reward = parse(*found) if found else None
    promised = REPORT in task.verifier_script
    stranded = task.verifier_installs and UNREACHABLE.search(output) and not TESTS_RAN.search(output)
    unjudged = reward is None or (reward <= 0 and failed is None and (promised or stranded))
    # A reward that is half written or gone may be the agent's doing, as much as a high one.
    if (unjudged or reward) and "changed" in sandbox.run(["sh", "-c", WATCH, "sh", rewards]).output.split():
        reason = "a process that the agent left keeps changing the reward"
        return Verdict(passed=False, reason=reason, checks=checks | {"planted_reward": True})
    if found and reward is None:
        raise Fault(f"the verifier's {found[0]} holds no finite reward: {found[1][:80]!r}")
    if reward is None or unjudged:
        problem = "wrote no reward" if reward is None else "never ran its tests"
        if wanted["verifier"] and not online["verifier"]:
            problem += f", and had no network ({how_to_allow('verifier', trial.key.bench)})"
        raise Fault(f"verifier_setup: the verifier {problem}: {last_words}")
    failed = failed or re.findall(r"(?m)^FAILED \S*?::(\S+)", output)
    why = ", ".join(failed) or output.strip().rpartition("\n")[2]
    return Verdict(
        passed=reward >= 1,
        score=100 * min(max(reward, 0), 1),
        reason=None if reward >= 1 else f"reward {reward:g}: {why}".removesuffix(": "),
        checks=checks | {"reward": reward},
        details=details | {"failed_tests": failed},
    )


def reward_file(sandbox: Sandbox, folder: str, names: str = REWARD_FILES) -> tuple[str, str] | None:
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
