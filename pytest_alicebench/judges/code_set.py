"""Judges a task of our own code sets."""

from collections.abc import Mapping
from contextlib import closing
from importlib.metadata import version
from typing import TYPE_CHECKING

from pytest_alicebench.code_sets import answers, detection, score, testing
from pytest_alicebench.code_sets.answers import Tree
from pytest_alicebench.code_sets.score import Marks, Options
from pytest_alicebench.code_sets.testing import Outcome
from pytest_alicebench.errors import Fault
from pytest_alicebench.execution.runner import Runner, shared_runner
from pytest_alicebench.judges.opinion import Opinion, ask, is_blank
from pytest_alicebench.records import Attempt, Data, Verdict
from pytest_alicebench.reply_text import prose, spoken
from pytest_alicebench.repositories import patches, workspace
from pytest_alicebench.scoring.quality import measure
from pytest_alicebench.tasks.code_set import CodeTask, changed

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

RUBRIC = (
    "Does the explanation name the same cause of the bug as the known cause, in any words? It does not if it "
    "only describes the symptom or the edit, or if it lists several possible causes."
)
GRADES = {"same": 1, "other": 0}
# By runner and task: how the starting files do, and whether anything has passed every test.
STARTS: dict[tuple[str, str], dict[str, Outcome]] = {}
PASSABLE: set[tuple[str, str]] = set()


def judge(task: CodeTask, attempt: Attempt, trial: "Trial") -> Verdict:
    trial.release()
    if task.spec.weaknesses:
        return verdict(detection.mark(attempt.text, task.spec.weaknesses, task.spec.files), trial.options, {})
    try:
        tree = files_of(task, attempt, trial)
    except patches.Rejected as error:
        return verdict(Marks(0, 0, {"patch_apply": str(error)}, {}, 0), trial.options, {})
    judged = task.spec.root_cause and trial.judges and tree != task.spec.files
    opinion = root_cause(task, attempt, trial) if judged else None
    runner = shared_runner(trial.backend, trial.attest(testing.ENVIRONMENT))
    with trial.cpu:
        found = grade(runner, task, tree, trial.options, bool(opinion.score) if opinion else None)
    return (
        found.but(details=found.details | {"root_cause": opinion.model_dump(mode="json")})
        if opinion
        else found
    )


def files_of(task: CodeTask, attempt: Attempt, trial: "Trial") -> Tree:
    """What a workspace's diff makes of the starting files; failing that, the reply's files, or its diff."""

    def after(diff: str | None) -> Tree:
        if not (diff and diff.strip()):
            return {}
        with closing(trial.open(task.environment or testing.ENVIRONMENT)) as sandbox:
            return own(answers.patched(sandbox, task.spec.shown, diff))

    def own(tree: Tree) -> Tree:
        kept = {path: text for path, text in tree.items() if not answers.is_test(path)}
        return {} if kept == task.spec.files else kept

    if failure := workspace.capture_failure(attempt, trial):
        raise patches.Rejected(failure)
    return (
        after(attempt.diff)
        or own(task.spec.files | answers.from_reply(attempt.text, task.solution))
        or after(patches.from_reply(attempt.text))
        or task.spec.files
    )


def root_cause(task: CodeTask, attempt: Attempt, trial: "Trial") -> Opinion:
    """What the judge models make of the reply's explanation."""
    explanation = prose(spoken(attempt.text))
    if is_blank(explanation):
        return Opinion(grade="other", score=0, reason="the reply explains nothing", votes=())
    return ask(trial, RUBRIC, {"known_cause": task.spec.root_cause, "explanation": explanation}, GRADES)


def grade(runner: Runner, task: CodeTask, tree: Tree, weights: Options, explained: bool | None) -> Verdict:
    spec, key = task.spec, (runner.identity, task.digest)
    if tree == spec.files:
        return verdict(Marks(0, 0, {"the attempt": "holds no new code"}, {}, 0), weights, {})
    now = examine(runner, task, tree)
    if (
        first_failure(now)
        and key not in PASSABLE
        and (broken := first_failure(examine(runner, task, task.solution)))
    ):
        raise Fault(f"the tests of {task.case.id} reject its own reference: {broken}")
    PASSABLE.add(key)
    # A test that the solver sees can be special-cased, so it earns only where there is no hidden one.
    guarding = ("guard", "reproduction") if spec.tests else ("guard",)
    guards = [test.name for test in task.tests if test.part in guarding]
    if key not in STARTS:
        # A guard counts the same whatever the starting files make of it, and they may hang on one.
        goals = task.but(tests=tuple(test for test in task.tests if test.part not in guarding))
        STARTS[key] = examine(runner, goals, spec.files) if spec.files else {}
    marks = score.mark(now, STARTS[key], guards, [rule.says for rule in spec.structure], explained)
    if not marks.failures and not marks.correctness:
        raise Fault(f"the starting files of {task.case.id} pass all its tests; add one that they fail")
    measures = measure(tree)
    if explained is not None:
        marks = marks._replace(counts={**marks.counts, "root_cause": explained})
    details = {
        "changed": changed(spec.files, tree),
        "measures": {**measures._asdict(), "ruff": version("ruff")},
        "limits": runner.budget(spec.cpu_s)._asdict(),
    }
    return verdict(marks._replace(quality=score.quality(measures, measure(task.solution))), weights, details)


def examine(runner: Runner, task: CodeTask, tree: Tree) -> dict[str, Outcome]:
    failures = {rule.says: rule.failure(tree) for rule in task.spec.structure}
    rules = {says: Outcome((not failure,), failure) for says, failure in failures.items()}
    return testing.run(runner, task, tree) | rules


def first_failure(outcomes: Mapping[str, Outcome]) -> str | None:
    return next((f"{name}: {outcome.failure}" for name, outcome in outcomes.items() if outcome.failure), None)


def verdict(marks: Marks, weights: Options, details: Data) -> Verdict:
    reasons = [f"{name}: {failure}" for name, failure in marks.failures.items()]
    more = f" (and {len(reasons) - 1} more)" if len(reasons) > 1 else ""
    shares = {name: getattr(marks, name) for name in ("correctness", "completeness", "quality")}
    return Verdict(
        passed=not reasons,
        score=marks.score(weights),
        reason=reasons[0] + more if reasons else None,
        checks={name: round(share, 4) for name, share in shares.items() if share is not None}
        | {**marks.counts},
        details={**details, "failures": marks.failures, "weights": weights},
    )
