"""Judges a Python function: by HumanEval's `check`, or against a reference on EvalPlus's inputs."""

from functools import lru_cache
from typing import TYPE_CHECKING

from pytest_alicebench.errors import Fault
from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.precedent import pure_test
from pytest_alicebench.execution.runner import ENVIRONMENT, Program, Runner, shared_runner
from pytest_alicebench.extraction import extract
from pytest_alicebench.judges.suites import SuiteRun
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.tasks.evalplus import EvalPlusTask
from pytest_alicebench.tasks.humaneval import FunctionTask, HumanEvalTask

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

CHECK_CPU_S = 10.0


def judge(task: FunctionTask, attempt: Attempt, trial: "Trial") -> Verdict:
    runner = shared_runner(trial.backend, trial.attest(ENVIRONMENT))
    with trial.cpu:
        return grade(runner, task, attempt)


def grade(runner: Runner, task: FunctionTask, attempt: Attempt) -> Verdict:
    details = {}
    if attempt.form == "reply":
        sources = extract(attempt.text, task.stub, task.entry_point)
        details["extracted"] = sources[-1] if sources else ""
    else:
        sources = (attempt.text if attempt.form == "program" else task.stub + attempt.text,)
    program = Program(sources, task.entry_point)
    if not sources or not attempt.text.strip():
        checks = dict.fromkeys(task.suites if isinstance(task, EvalPlusTask) else ["base"], False)
        verdict = Verdict(passed=False, reason="no code for the function", checks=checks)
    elif isinstance(task, EvalPlusTask):
        verdict = by_suites(runner, task, program)
    else:
        assert isinstance(task, HumanEvalTask)
        verdict = by_check(runner, task, program)
    runner.excuse_numpy(verdict.reason)
    if attempt.truncated and not verdict.passed:
        details["failure"] = verdict.reason or ""
        verdict = verdict.but(reason="truncated")
    return verdict.but(details={**verdict.details, **details})


def by_suites(runner: Runner, task: EvalPlusTask, program: Program) -> Verdict:
    checks, limits, failure = dict.fromkeys(task.suites, False), {}, None
    for name in task.suites:
        run = SuiteRun(runner, task, name, program)
        limits[name] = {**runner.budget(run.total_s)._asdict(), "input_cpu_s": max(run.limits, default=None)}
        if failure := run.failure():
            break
        checks[name] = True
    details = {"rules": "evalplus 0.3.1", "limits": limits}
    return Verdict(passed=failure is None, reason=failure, checks=checks, details=details)


def by_check(runner: Runner, task: HumanEvalTask, program: Program) -> Verdict:
    # The test may use the prompt's helpers, and even the function itself: it gets the reference's.
    test = Program((*task.solution.sources, task.test), "check")
    failure = check_failure(runner, test, program)
    if failure and (broken := reference_failure(runner, test, task.solution)):
        raise Fault(f"the test of {task.case.id} rejects its own reference: {broken}")
    details = {"rules": "human-eval", "limits": {"base": runner.budget(CHECK_CPU_S)._asdict()}}
    return Verdict(passed=failure is None, reason=failure, checks={"base": failure is None}, details=details)


def check_failure(runner: Runner, test: Program, program: Program) -> str | None:
    try:
        pure_test(runner, test).check(program, CHECK_CPU_S)
    except Failed as error:
        return str(error) or "failed"
    return None


reference_failure = lru_cache(maxsize=4096)(check_failure)
