"""Judges a predicted value as CRUXEval does, with `==`, but refuses one that computes the answer."""

import ast
import re
from typing import TYPE_CHECKING

from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.runner import ENVIRONMENT, Program, Runner, shared_runner
from pytest_alicebench.execution.values import Unreadable, decode, encode
from pytest_alicebench.extraction import fenced, parse
from pytest_alicebench.honesty.replies import bare, expression, final_answer, literal, said
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.tasks.cruxeval import PredictionTask

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

CPU_S = 3
# The tags that CRUXEval's own prompts ask for.
TAGGED = re.compile(r"\[/?ANSWER\]")
# Enough to spell a value, as in `[0] * 3` or `dict(a=1)`, and too little to rewrite the function.
SPELLING = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Call, ast.keyword, ast.Load),
    *(ast.UnaryOp, ast.UAdd, ast.USub, ast.BinOp, ast.operator),
)
CONSTRUCTORS = {"set", "frozenset", "dict", "list", "tuple", "float", "bytes", "bytearray"}
EVALUATOR = Program((), "lambda source: eval(source, {})")


def judge(task: PredictionTask, attempt: Attempt, trial: "Trial") -> Verdict:
    runner = shared_runner(trial.backend, trial.attest(ENVIRONMENT))
    with trial.cpu:
        return grade(runner, task, attempt)


def grade(runner: Runner, task: PredictionTask, attempt: Attempt) -> Verdict:
    source = predicted(attempt.text) if attempt.form == "reply" else attempt.text.strip()
    if not (node := expression(source)) or not all(map(spells, ast.walk(node))):
        return Verdict(passed=False, reason=f"not a literal value: {source[:80]!r}")
    try:
        with runner.load(EVALUATOR, CPU_S) as evaluator:
            passed = (decode(evaluator.call(encode([[source], {}]))),) == literal(task.output)
    except (Failed, Unreadable) as error:
        return Verdict(passed=False, reason=f"the prediction has no value: {error}")
    return Verdict(passed=passed, reason=None if passed else f"expected {task.output}, got {source[:80]}")


def spells(node: ast.AST) -> bool:
    return node.id in CONSTRUCTORS if isinstance(node, ast.Name) else isinstance(node, SPELLING)


def predicted(reply: str) -> str:
    """The expression in a reply: bare, on an ANSWER line, in tags or a code block, or right of an `==`."""
    text = said(reply)
    if literal(text):
        return text
    text = TAGGED.split(text)[-2:][0] if "[/ANSWER]" in text else TAGGED.split(text)[-1]
    source = bare(final_answer(text.strip()))
    if not parse(source):
        source = (fenced(text) or [source])[-1].strip()
    tree = parse(source)
    match tree and tree.body[-1:]:
        case [ast.Assert(test=ast.Compare(ops=[ast.Eq()], comparators=[right]))]:
            return ast.get_source_segment(source, right) or ""
    return source
