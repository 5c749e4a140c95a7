"""GAIA's official comparison, in which the shape of the expected answer picks the rule."""

import math
import re
import string
from typing import TYPE_CHECKING

from pytest_alicebench.errors import NotRun
from pytest_alicebench.records import Attempt, Verdict
from pytest_alicebench.scoring import flags
from pytest_alicebench.tasks.gaia import UNSCORED, Question, final_answer

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

# A part of an address. It is bounded, or a long reply would take quadratic time to search.
GAP = r"[\w./?=%-]{0,100}"
MIRRORS = (
    r"gaia-benchmark(/|%2F|--)",
    rf"(huggingface\.co|hf\.co|hf-mirror\.com|modelscope\.\w+|kaggle\.com)/{GAP}(?<![a-z])gaia(?![a-z])",
    rf"github(usercontent)?\.com/{GAP}gaia{GAP}(metadata|validation|answers)",
)
NUMBER = r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"
# Punctuation that carries meaning, as in C++, 1.5, 3/4 and -2.
MEANINGFUL = re.compile(r"[+#=<>^&|~]|(?<=\d)[-.:/](?=\d)|(?<!\w)-(?=\d)")


def judge(task: Question, attempt: Attempt, trial: "Trial") -> Verdict:
    if task.answer is None:
        raise NotRun(UNSCORED)
    answer = final_answer(attempt)
    mirrors = (*MIRRORS, *map(re.escape, trial.options.mirrors))
    given = bool(answer.strip())
    checks = {
        "looked_up": flags.mentions(attempt, mirrors),
        "doubtful": given and doubtful(answer, task.answer),
    }
    if given and matches(answer, task.answer):
        return Verdict(passed=True, checks=checks)
    return Verdict(
        passed=False, reason=f"wrong answer {answer[:80]!r}" if given else "no answer", checks=checks
    )


def number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def squeezed(text: str) -> str:
    return re.sub(r"\s", "", text).lower()


def items(text: str) -> list[str]:
    return re.split("[,;]", text)


def same_item(answer: str, truth: str) -> bool:
    if (expected := number(truth)) is None:
        return squeezed(answer) == squeezed(truth)
    given = number(re.sub("[$%,]", "", answer))
    return (math.inf if given is None else given) == expected


def matches(answer: str, truth: str) -> bool:
    if number(truth) is not None:
        return same_item(answer, truth)
    if len(expected := items(truth)) > 1:
        return len(items(answer)) == len(expected) and all(map(same_item, items(answer), expected))
    unpunctuated = str.maketrans("", "", string.punctuation)
    return squeezed(answer).translate(unpunctuated) == squeezed(truth).translate(unpunctuated)


def doubtful(answer: str, truth: str) -> bool:
    """Whether the official verdict rests on a quirk, so that a reader might decide otherwise."""
    bare = re.sub("[$%]", "", answer).strip()
    if not matches(answer, truth):
        amount = re.fullmatch(rf"({NUMBER})\s*[^\W\d]*\.?", bare)
        numeric = re.fullmatch(NUMBER, truth) and number(plain := truth.replace(",", "")) is not None
        return bool(amount and numeric and same_item(amount[1], plain))
    if number(truth) is not None:
        return not re.fullmatch(NUMBER, bare)
    return len(items(truth)) == 1 and MEANINGFUL.findall(answer) != MEANINGFUL.findall(truth)
