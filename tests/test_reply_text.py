import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.reply_text import blocks, spoken


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("<think>a</think> <Reasoning>b</Reasoning>c", "c"),
        ("<think>cut short", ""),
        ("no start\n</think>c", "c"),
        ("Maybe 3. They want <reasoning> tags.\n</think>c", "c"),
        ("ANSWER: 4\n<reasoning>\n2 + 2\n</reasoning>", "ANSWER: 4\n"),
        ("a<think>x</think>\nb<think>y</think>c", "a\nbc"),
        ("a<think>x</think>b<think>y</think>c", "abc"),
        ('END = "</think>"', 'END = "</think>"'),
        ("Close it with `</think>` then.", "Close it with `</think>` then."),
    ],
)
def test_only_reasoning_is_dropped(reply, said):
    assert spoken(reply) == said


PIECES = ["<think>", "</think>", "```", "~~~", "\n", "\r\n", " ", "+", "py", "--- "]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_reasoning_in_front_leaves_no_trace_in_any_reply(reply):
    said = spoken(f"<think>```\nsecret draft\n```</think>{reply}")
    assert "secret draft" not in said
    assert all(block.code == "" or block.code.endswith("\n") for block in blocks(said))
