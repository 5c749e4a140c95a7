import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.extraction import extract

STUB = 'import math\n\ndef given(n):\n    return n\n\ndef f(n):\n    """Double n."""\n'
RIGHT, WRONG = "def f(n):\n    return 2 * n", "def f(n):\n    return 0"


def block(code, language="python"):
    return f"```{language}\n{code}\n```\n"


REPLIES = {
    "bare": RIGHT,
    "fenced": f"Sure!\n{block(RIGHT)}Hope that helps.",
    "opened twice": f"```python\n{block(RIGHT)}```",
    "with a file name": block(RIGHT, "python:src/f.py"),
    "quotes a thought's end": "<think>Hm.</think>" + block(f'END = "</think>"\n{RIGHT}'),
    "no language": block(RIGHT, ""),
    "tildes": f"~~~py\n{RIGHT}\n~~~",
    "windows": block(RIGHT).replace("\n", "\r\n"),
    "fence after prose": f"Here it is: {block(RIGHT)}",
    "fence on the last line": f"```python\n{RIGHT}```",
    "unclosed": f"```python\n{RIGHT}",
    "in a list": "1. Write:\n   ```python\n   def f(n):\n       return 2 * n\n   ```\n2. Done",
    "prose around": f"Here's the code, as asked.\n\n{RIGHT}\n\nIt doubles n, doesn't it?",
    "helper and demo": block(
        "import operator\ndef h(n):\n    return operator.mul(n, 2)\ndef f(n):\n    return h(n)\nprint(f(5))"
    ),
    "failing demos": block(
        f"{RIGHT}\nx = f(int(input()))\ny = x + 1\nassert f(1) == 3\ndef t():\n    f()\nt()"
    ),
    "draft, answer, usage": f"<think>{block(WRONG)}</think>{block(RIGHT)}Use it:\n{block('print(f(5))')}",
    "thought without a start": f"{block(WRONG)}</think>\n{RIGHT}",
    "corrected": f"{block(WRONG)}No, wait.\n{block(RIGHT)}",
    "signature repeated": block(RIGHT) + block("def f(n):\n    ..."),
    "other blocks": block("pip install x", "sh") + block(RIGHT) + block(">>> f(1)\n2", ""),
    "helper in its own block": block("def h(n):\n    return 2 * n") + block("def f(n):\n    return h(n)"),
    "table after it": block("def f(n):\n    return T[n]\nT = {}\nfor i in range(9):\n    T[i] = 2 * i"),
    "table of helpers that call it back": block(
        "def f(n):\n    return STEP[n > 0](n)\ndef up(n):\n    return 2 + f(n - 1)\nSTEP = [int, up]\nn = f()"
    ),
    "demo named like a built-in": block("def f(n):\n    return sum([n, n])\nsum = f(1)"),
    "attribute after it": block("def f(n):\n    return f.factor * n\nf.factor = 2"),
    "the prompt's helpers": block("def f(n):\n    return math.floor(2 * given(n))"),
    "future import": block(f"from __future__ import annotations\n{RIGHT}"),
    "lambda": block("f = lambda n: 2 * n"),
    "fence in a docstring": block(
        'def f(n):\n    """\n    ```\n    f(1)\n    ```\n    """\n    return 2 * n'
    ),
    "doubtful escape": block('def f(n):\n    "\\d"\n    return 2 * n'),
    "body": "    m = 2 * n\n    return m\n",
    "body, then a demo": "    return 2 * n\n\nprint(f())",
    "body, stripped": "m = 2 * n\n    return m",
    "body, fenced": block("f = 2 * n\nreturn f"),
}


@pytest.mark.filterwarnings("ignore:invalid escape")
@pytest.mark.parametrize("kind", REPLIES)
def test_the_answer_is_found(kind, capsys):
    module = {}
    for source in extract(REPLIES[kind], STUB, "f"):
        exec(source, module)
    assert module["f"](4) == 8
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    "reply", ["", "Sorry", "I can't.", f"<think>{block(RIGHT)}", block("print(f(1))"), STUB]
)
def test_a_reply_without_an_answer_has_no_code(reply):
    assert extract(reply, STUB, "f") == ()


def test_broken_code_is_not_mended():
    broken = "def f(n):\n    return 2 * n\n    oops oops"
    assert extract(block(broken), STUB, "f") == (broken + "\n",)


def test_huge_and_deep_replies_are_survived():
    for reply in (
        "(" * 100_000,
        "-" * 150_000 + "1",
        "```\n" * 100_000,
        "x: " * 300_000,
        "1+" * 90_000 + "1",
    ):
        assert extract(reply, STUB, "f") == ()


@given(st.lists(st.sampled_from([*REPLIES.values(), "```", "\n", "\0", "</think>", "    "]) | st.text()))
def test_any_reply_gives_sources(parts):
    assert all(isinstance(source, str) for source in extract("".join(parts), STUB, "f"))
