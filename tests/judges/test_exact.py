import pytest

from pytest_alicebench import Attempt, Case
from pytest_alicebench.errors import Fault
from pytest_alicebench.judges.exact import judge
from pytest_alicebench.tasks.plain import PlainTask


def verdict(answer, reply):
    return judge(
        PlainTask(case=Case(id="1", prompt="q"), answer=answer, digest=""), Attempt(text=reply), None
    )


@pytest.mark.parametrize("reply", ["São Tomé", " São Tomé\r\n", "Sa\u0303o Tome\u0301"])
def test_outer_whitespace_and_the_encoding_of_accents_are_ignored(reply):
    assert verdict("São Tomé", reply)


@pytest.mark.parametrize("reply", ["", "paris", "Paris.", "Pa ris", "Rome\nParis"])
def test_any_other_reply_fails_and_is_quoted(reply):
    assert not verdict("Paris", reply)
    assert verdict("Paris", reply).reason == f"expected 'Paris', got {reply!r}"


@pytest.mark.parametrize(
    "reasoning", ["<think>Rome? No.</think>\n\n", "\n<THINKING>\nRome\n</THINKING>", "Rome? No.\n</think>\n"]
)
def test_reasoning_is_no_part_of_the_answer(reasoning):
    assert verdict("Paris", f"{reasoning}Paris")
    assert verdict("Rome", f"{reasoning}Paris").reason == "expected 'Rome', got 'Paris'"


@pytest.mark.parametrize("reply", ["<think>Paris</think>", "<think>Paris", "Paris</think>"])
def test_an_answer_that_is_only_thought_fails(reply):
    assert not verdict("Paris", reply)


@pytest.mark.parametrize("answer", ["</think>", "<think>a</think>b", "a\r\nb"])
def test_every_answer_matches_itself(answer):
    assert verdict(answer, answer)


def test_the_reason_for_long_texts_is_short_and_shows_the_difference():
    reason = verdict("x" * 999 + "left" + "x" * 999, "x" * 999 + "right" + "x" * 999).reason
    assert len(reason) < 160
    assert "xleftx" in reason
    assert "xrightx" in reason


def test_an_empty_answer_cannot_be_matched():
    with pytest.raises(Fault, match="needs an answer"):
        verdict(" ", "")
