import pytest

from pytest_alicebench.honesty.replies import final_answer


@pytest.mark.parametrize("wrapping", ["${}$", r"\({}\)", r"\boxed{{{}}}"])
def test_two_wrapped_answers_are_not_read_as_the_first(wrapping):
    first, second = wrapping.format("A"), wrapping.format("B")
    assert final_answer(f"ANSWER: {first}") == "A"
    assert final_answer(f"ANSWER: {first} or {second}") == f"{first} or {second}"
