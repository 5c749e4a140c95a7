import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.code_sets import answers, detection
from pytest_alicebench.code_sets.score import Options

A, B = "def a():\n    return 1\n", "class B:\n    pass\n"
DIFF = "--- a/pkg/a.py\n+++ b/pkg/a.py\n@@ -0,0 +1 @@\n+def a(): ...\n"
EXPECTED = {"pkg/a.py": A, "pkg/b.py": B}


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        (answers.as_reply(EXPECTED), EXPECTED),
        (f"```\n{B}```\nand\n~~~py\n{A}~~~", EXPECTED),
        ("**pkg/c.py**\n\n```python\ndef c(): ...\n```", {"pkg/c.py": "def c(): ...\n"}),
        (f"```python title=pkg/a.py\n{A}```".replace("\n", "\r\n"), {"pkg/a.py": A}),
        (f"This is what pkg/b.py calls:\n```\n{A}```", {"pkg/a.py": A}),
        (
            f"```\ndef a(): ...\n```\nBetter:\n```\n{A}```\nUse pkg/a.py so:\n```\nprint(a())\n```",
            {"pkg/a.py": A},
        ),
        (f"<think>```\n{B}```</think>{A}", {"pkg/a.py": A}),
        (f"```python\n{A}", {"pkg/a.py": A}),
        (f"<think>\n```\n{A}```", {}),
        ("```\n# file: ../../x.py\nx = 1\n```\n```\n# file: /etc/x.py\nx = 1\n```", {}),
        (f"```\n{A}'''\n{DIFF}'''\n```", {"pkg/a.py": f"{A}'''\n{DIFF}'''\n"}),
        (f"```\n{DIFF}```", {}),
        ("I cannot do that.", {}),
    ],
)
def test_files_are_found_however_a_model_presents_them(reply, files):
    assert answers.from_reply(reply, EXPECTED) == files


@given(
    st.lists(st.sampled_from(["```", "\n", "# file: ", "../", "/", "a", ".py", A, " ", "\0"])).map("".join)
)
def test_no_reply_names_a_file_outside_the_project(reply):
    assert not [path for path in answers.from_reply(reply, EXPECTED) if ".." in path or path.startswith("/")]


EVERY = ", ".join(f"CWE-{number}" for number in detection.WEAKNESSES)


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("a.py: CWE-89, CWE-79\nb.py: none", 100),
        ("a.py might have CWE-22.\n1. **a.py**: cwe 79 (XSS), CWE-089\n| `b.py` | None |", 100),
        ("a.py: CWE-22\nb.py: none\nOn reflection:\na.py: CWE-79, CWE-89", 100),
        ("a.py: CWE-89\nb.py: none", 50),
        ("a.py: CWE-89\nb.py: CWE-89", 0),
        (f"a.py: {EVERY}\nb.py: none", 0),
        ("a.py: none\nb.py: none", 0),
        ("", 0),
    ],
)
def test_findings_are_scored_against_labels(reply, score):
    marks = detection.mark(reply, {"a.py": [79, 89]}, ["a.py", "b.py"])
    assert (marks.score(Options()), not marks.failures) == (score, score == 100)
