import json

import pytest

from pytest_alicebench.data import datasets
from pytest_alicebench.errors import BadInput
from pytest_alicebench.tasks import evalplus, humaneval

ROW = {
    "task_id": "Mbpp/2",
    "prompt": '"""Say so."""\n',
    "entry_point": "f",
    "canonical_solution": "def f(a): return 'hidden'",
    "atol": 0,
    "base_input": [[[1, 2]]],
    "plus_input": {},
}


def read(tmp_path, *changes):
    path = tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps(ROW | change) + "\n" for change in changes))
    return list(evalplus.read(path))


def test_the_case_holds_the_prompt_and_nothing_hidden(tmp_path):
    [task] = read(tmp_path, {})
    assert "Say so." in task.case.prompt
    assert "hidden" not in task.case.model_dump_json()
    assert (task.inputs("base"), task.inputs("plus")) == ([[(1, 2)]], [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task_id": "Mbpp/1"}, "duplicate id"),
        ({"base_input": []}, "anything would pass"),
        ({"plus_input": [1]}, "list of argument lists"),
        ({"base_input": [[1]]}, "do not fit Mbpp/2"),
        ({"entry_point": "f()"}, "name of a Python function"),
        ({"atol": -1}, "'atol' is wrong"),
    ],
)
def test_a_bad_row_is_named(tmp_path, change, message):
    with pytest.raises(BadInput, match=f"line 2.*{message}"):
        read(tmp_path, {"task_id": "Mbpp/1"}, change)


@pytest.mark.parametrize(
    ("name", "reader", "file"),
    [
        ("humaneval", humaneval, "humaneval/HumanEval.jsonl.gz"),
        ("humaneval_plus", evalplus, "humanevalplus/HumanEvalPlus-v0.1.10.jsonl.gz"),
        ("mbpp_plus", evalplus, "mbppplus/MbppPlus-v0.2.0.jsonl.gz"),
    ],
)
def test_pins_match_the_published_files(public_data, name, reader, file):
    assert datasets.digest_of(reader.read(public_data / file)) == datasets.pin(name).digest
