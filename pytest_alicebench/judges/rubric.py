"""The judge models read the question and the reply, and grade the reply by a rubric."""

from typing import TYPE_CHECKING

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.judges.opinion import NO_JUDGE, Scale, ask, is_blank
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.reply_text import spoken
from pytest_alicebench.tasks import Task

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial


def judge(
    task: Task,
    attempt: Attempt,
    trial: "Trial",
    rubric: str,
    *,
    scale: tuple[float, float] | None = None,
    pass_at: float | None = None,
) -> Verdict:
    """Pass or fail. With a scale, a score too, which passes from `pass_at`: by default, above the middle."""
    if not rubric.strip():
        raise Fault("judge.rubric was given an empty rubric")
    if scale and not (scale[0] < scale[1] and (pass_at is None or scale[0] < pass_at <= scale[1])):
        raise Fault("judge.rubric needs scale=(LOW, HIGH), with LOW < pass_at <= HIGH")
    if not trial.judges:
        trial.services.unjudged[trial.key.bench] = NO_JUDGE
        raise NotRun(NO_JUDGE)
    reply = spoken(attempt.text)
    if is_blank(reply + (attempt.diff or "")):
        return Verdict(passed=False, reason="the answer is empty")
    texts = conversation(task, attempt, trial)
    if answer := getattr(task, "answer", ""):
        texts["reference_answer"] = answer
    if attempt.diff:
        texts["diff_to_grade"] = attempt.diff
    texts["reply_to_grade"] = reply
    opinion = ask(trial, rubric, texts, Scale(*scale) if scale else {"pass": 1, "fail": 0})
    passed = float(opinion.grade) >= pass_at if scale and pass_at is not None else opinion.score > 0.5
    details = {"rubric": rubric, "votes": opinion.votes}
    return Verdict(passed=passed, score=100 * opinion.score, reason=opinion.reason, details=details)


def conversation(task: Task, attempt: Attempt, trial: "Trial") -> dict[str, str]:
    """What was said before this attempt."""
    texts: dict[str, str] = {}
    for turn, (prompt, earlier) in enumerate(zip(trial.prompts, trial.attempts, strict=False), 1):
        if earlier is attempt or turn == len(trial.attempts):
            return texts | {"question": prompt}
        texts |= {f"earlier_question_{turn}": prompt, f"earlier_reply_{turn}": spoken(earlier.text)}
    return {"question": task.case.prompt}
