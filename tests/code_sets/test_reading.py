import pytest

from pytest_alicebench.errors import BadInput
from pytest_alicebench.tasks.code_set import read
from tests.code_sets.samples import BUGGY, FIX

GOOD = "level = 'easy'\nprompt = 'Café.'\nsolution = '''\nx = 1\n'''\ntests = '''\ndef test_x(): ...\n'''\n"


def task_in(folder, data):
    (folder / "one.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    [task] = read(folder)
    return task


def test_the_prompt_shows_criteria_and_files_but_no_test_or_solution():
    prompt = FIX.case.prompt
    assert "- It doubles." in prompt
    assert BUGGY in prompt
    assert "n * 2" not in prompt


def test_a_file_saved_on_windows_is_the_same_task(tmp_path):
    assert task_in(tmp_path, GOOD.replace("\n", "\r\n").encode("utf-8-sig")) == task_in(tmp_path, GOOD)


def test_the_digest_follows_the_tests_but_not_the_wrong_solutions(tmp_path):
    digest = task_in(tmp_path, GOOD).digest
    assert task_in(tmp_path, GOOD + "wrong.two = 'x = 2'").digest == digest
    assert task_in(tmp_path, GOOD.replace("...", "pass")).digest != digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "guard =", "invalid TOML"),
        (GOOD.encode("cp1252"), "line 2: this is not UTF-8"),
        (GOOD + "gaurd = ''", "'gaurd' is wrong"),
        (GOOD + "guard = 'def ('", "line 1 of `guard` is not valid Python"),
        (GOOD + "guard = 'def test_x(): ...'", "test_x appears twice"),
        (GOOD + "guard = 'class TestIt: ...'", "would never run"),
        (GOOD + "wrong.a = { old = 'y', new = '' }", "wrong.a, edit 1: `old` occurs 0 times"),
        (GOOD + "files.'../x.py' = ''", "files"),
        (GOOD + "files.'a.sql' = ''", "the solution changes a.sql"),
        (GOOD + "weaknesses.'a.py' = [89]", "must be among the files"),
        (GOOD.replace("test_x", "check_x"), "a task needs"),
        (GOOD + "#" * 2**24, "16 MB"),
    ],
    ids=range(12),
)
def test_a_bad_task_gets_one_clear_message(tmp_path, text, message):
    with pytest.raises(BadInput, match=r"one\.toml") as caught:
        task_in(tmp_path, text)
    assert message in str(caught.value)
