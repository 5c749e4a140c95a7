"""Takes a terminal task's own reward, on the machine that the agent left."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.scoring import flags
from pytest_alicebench.tasks.harbor import TerminalTask
from pytest_alicebench.terminal import tampering, verifier
from pytest_alicebench.terminal.consent import how_to_allow
from pytest_alicebench.terminal.verifier import Graded, Ungraded

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

PUBLISHED = (r"tbench\.ai", r"(github(usercontent)?\.com|huggingface\.co)/[\w./-]{0,100}terminal-bench")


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

    checks["planted_reward"] = bool(verifier.reward_file(sandbox))
    found = verifier.run(task, sandbox, lambda log: trial.attach("verifier.log", log.encode()))
    if isinstance(found, Ungraded):
        if is_the_agents_doing(task, trial):
            reason = f"on the machine that the agent left, {found}"
            return Verdict(passed=False, reason=reason, checks=checks, details=details)
        if wanted["verifier"] and not online["verifier"]:
            remedy = how_to_allow("verifier", trial.key.bench)
            found = found._replace(problem=f"{found.problem}, and had no network ({remedy})")
        raise Fault(f"verifier_setup: {found}")
    reward, why = found.reward, ", ".join(found.failed_tests) or found.last_line
    return Verdict(
        passed=reward >= 1,
        score=100 * min(max(reward, 0), 1),
        reason=None if reward >= 1 else f"reward {reward:g}: {why}".removesuffix(": "),
        checks=checks | {"reward": reward},
        details=details | {"failed_tests": found.failed_tests},
    )


def is_the_agents_doing(task: TerminalTask, trial: "Trial") -> bool:
    """An agent has endless ways to stop a verifier, so that is tried on a machine of its own."""
    if trial.solver.identity.kind == "reference" or not works_elsewhere(task, trial):
        return False
    # A download can fail once and work a moment later.
    flaky = task.online["verifier"] and task.verifier_installs
    return not flaky or isinstance(verifier.run(task, trial.sandbox, lambda _: None), Ungraded)


def works_elsewhere(task: TerminalTask, trial: "Trial") -> bool:
    """Whether the verifier passes the task's own solution. Where there is none, any reward will do."""
    with closing(trial.open(task.workspace(trial))) as sandbox:
        task.prepare(sandbox)
        solved = True
        try:
            task.reference(sandbox)
        except NotRun:
            solved = False
        found = verifier.run(task, sandbox, lambda log: trial.attach("verifier-control.log", log.encode()))
    return isinstance(found, Graded) and (found.reward >= 1 or not solved)
