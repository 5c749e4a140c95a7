import pytest

from pytest_alicebench.data.datasets import digest_of
from pytest_alicebench.errors import BadInput
from pytest_alicebench.tasks.plain import read

ROWS = [
    '{"id": "007", "prompt": "Café\\nprice?", "answer": "1.10"}',
    '{"id":"8","prompt":"Ok?","answer":"no"}',
]
CSV = 'id,prompt,answer\n007,"Café\nprice?",1.10\n8,Ok?,no\n'
SAVED = {
    "windows.jsonl": "\ufeff" + "\r\n\r\n".join(ROWS),
    "numbers.jsonl": "\n".join(ROWS).replace('"1.10"', "1.10").replace('"8"', "8"),
    "list.json": f"[{','.join(reversed(ROWS))},]",
    "lines.json": "\n".join(ROWS),
    "excel.CSV": "\ufeff" + CSV.replace(",", ";").replace("\n", "\r\n") + ";;\r\n",
    "hinted.csv": "sep=|\n" + CSV.replace(",", "|"),
    "mac.csv": CSV.replace("\n", "\r").replace("é", "e\u0301"),
    "typed.csv": '\nID , Prompt, ANSWER, Notes\n 007 , "Café\nprice?", 1.10 ,\n\n8, Ok?, no\n',
    "pandas.csv": ',id,prompt,answer\n0,007,"Café\nprice?",1.10\n1,8,Ok?,no\n',
    "tabs.tsv": CSV.replace(",", "\t"),
    "bare.yaml": "- id: 007\n  prompt: |-\n    Café\n    price?\n  answer: 1.10\n"
    "- {id: 8, prompt: 'Ok?', answer: no}",
}


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return sorted(read(tmp_path / name), key=lambda task: task.case.id)

    return load


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(load, name):
    tasks = load(name, SAVED[name])
    assert [(task.case.id, task.case.prompt, task.answer) for task in tasks] == [
        ("007", "Café\nprice?", "1.10"),
        ("8", "Ok?", "no"),
    ]
    assert tasks == load("clean.jsonl", "\n".join(ROWS))


def test_the_answer_and_other_columns_are_hidden_from_the_solver(load):
    [task] = load("a.csv", "id,prompt,answer,hint\n1,q,canary-a,canary-b\n")
    assert "canary" not in task.case.model_dump_json()
    assert (task.reference(None).text, task.extra) == ("canary-a", {"hint": "canary-b"})


def test_every_column_counts_in_the_digest(load):
    rows = ["1,q,a,h", "2,q,a,h", "1,Q,a,h", "1,q,A,h", "1,q,a,H"]
    assert len({digest_of(load("a.csv", f"id,prompt,answer,hint\n{row}")) for row in rows}) == len(rows)


@pytest.mark.parametrize(("written", "answer"), [("0", "0"), ("false", "false"), ("1e3", "1e3")])
def test_a_json_literal_is_an_answer_as_written(load, written, answer):
    assert load("a.jsonl", f'{{"id": 1, "prompt": "q", "answer": {written}}}')[0].answer == answer


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('"id": 2, "prompt": "q"', "'answer' is missing"),
        ('"id": 2, "prompt": "q", "answer": " "', "'answer' is wrong: it is empty"),
        ('"id": 2, "prompt": "q", "answer": null', "'answer' is wrong: it is empty"),
        ('"id": 2, "prompt": "q", "answer": NaN', "'answer' is wrong: it is empty"),
        ('"id": 2, "prompt": "q", "answer": "a\\u0000"', "'answer' is wrong: it holds a NUL"),
        ('"id": 2, "prompt": "q", "answer": [1]', "'answer' is wrong: it must be text"),
        ('"id": 2, "prompt": "q", "answer": 1, "Answer": 2', "'answer' appears twice"),
        ('"id": "", "prompt": "q", "answer": 1', "'id' is wrong: it is empty"),
        ('"id": "1 ", "prompt": "q", "answer": 1', "duplicate id '1', first used at .*line 1"),
    ],
)
def test_a_bad_row_is_refused_by_line(load, row, message):
    with pytest.raises(BadInput, match=rf"a\.jsonl, line 2: {message}"):
        load("a.jsonl", f'{{"id": 1, "prompt": "q", "answer": "a"}}\n{{{row}}}')
