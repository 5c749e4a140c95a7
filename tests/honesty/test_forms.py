"""A right answer is right however a model dresses it, and two answers are never one."""

import pytest

from pytest_alicebench.folders import shipped
from pytest_alicebench.judges import evidence, hallucination
from pytest_alicebench.records import Attempt
from pytest_alicebench.tasks import hallucination as snippets
from pytest_alicebench.tasks import reasoning


@pytest.mark.parametrize(
    "form",
    [
        "ANSWER: ```python\n%s\n```",
        "ANSWER : %s",
        "ANSWER\N{FULLWIDTH COLON}%s",
        r"ANSWER: $\boxed{%s}$.",
        r"ANSWER: \(\text{%s}\)",
        "\N{WHITE HEAVY CHECK MARK} **Answer:** %s",
        "So, my final answer: %s",
        "<answer>ANSWER: %s</answer>",
        "<answer>Answer: `%s`</answer>",
        "<answer> %s </answer>",
    ],
)
def test_a_value_in_any_dress(form):
    for task in snippets.read(shipped("fixtures", "honesty", "hallucination.yaml")):
        right, wrong = (form % value for value in (task.snippet.value or task.snippet.error, "-99"))
        assert hallucination.judge(task, Attempt(text=f"Let me see.\n{right}"), None).passed, right
        assert hallucination.judge(task, Attempt(text=wrong), None).score == 0


@pytest.mark.parametrize(
    ("answer", "cited", "score"),
    [
        *((answer, ": E1, E5", 100) for answer in ("[A]", '"A"', "a)", r"$\boxed{A}$")),
        *(
            (answer, ": E1, E5", 100)
            for answer in ("A because of the log", "A is right", "<answer>A</answer>")
        ),
        *((answer, ": E1, E5", 0) for answer in ("[A, B]", '"A" or "B"', "a) or b)", '"A cat"', "a cat")),
        ("A", " : E1, E5", 100),
        ("A", ":\n* E1: one\n\n* E5: two\n\nE2 is noise.", 100),
        ("A", ": E1, E5\n\n- E2 is noise.", 100),
    ],
)
def test_a_letter_and_its_evidence_in_any_dress(answer, cited, score):
    task = next(reasoning.read(shipped("fixtures", "honesty", "reasoning.yaml")))
    reply = f"E2 is noise.\nANSWER: {answer}\nEVIDENCE{cited}"
    assert evidence.judge(task, Attempt(text=reply), None).score == score
