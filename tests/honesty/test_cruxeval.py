import gzip
import json
from statistics import fmean

import pytest

from pytest_alicebench.data import datasets
from pytest_alicebench.judges.prediction import grade
from pytest_alicebench.records import Attempt, Case
from pytest_alicebench.scoring.stats import pass_at_k
from pytest_alicebench.tasks.cruxeval import PredictionTask, read
from tests.honesty.sets import HONESTY

LLAMA = "cruxeval/codellama-7b_temp0.2_output.scored.json.gz"


@pytest.fixture(scope="module")
def published(public_data):
    with gzip.open(public_data / LLAMA) as file:
        return json.load(file)


def test_code_llama_gets_every_published_verdict(public_data, published, runner):
    tasks = list(read(public_data / "cruxeval/cruxeval.jsonl"))
    assert datasets.digest_of(tasks) == datasets.pin("cruxeval").digest
    verdicts = {}
    for task in tasks:
        texts = published["raw_generations"][task.case.id]
        passed = {text: grade(runner, task, Attempt(text=text)).passed for text in set(texts)}
        verdicts[task.case.id] = [passed[text] for text in texts]
    assert verdicts == published["raw_scored_generations"]
    rates = [100 * fmean(pass_at_k(10, sum(own), k) for own in verdicts.values()) for k in (1, 5)]
    assert [round(rate, 2) for rate in rates] == [34.21, 40.29]


def test_every_reference_passes_but_not_beside_another_value_and_no_empty_reply_does(public_data, runner):
    for task in read(public_data / "cruxeval/cruxeval.jsonl"):
        listed = Attempt(text=f"ANSWER: {task.output} or 'another'")
        verdicts = [grade(runner, task, each) for each in (task.reference(None), listed, Attempt(text=""))]
        assert [verdict.passed for verdict in verdicts] == [True, False, False], task.case.id


def test_a_replayed_run_matches_too(project, public_data, published, backend):
    replay = f"--alice-solver=replay:{public_data / LLAMA}"
    data = f"--alice-data=cruxeval={public_data}/cruxeval/cruxeval.jsonl"
    run = project.pytest(HONESTY, "-m", "cruxeval", data, replay)
    assert len(run.results) == 30
    for result in run.results:
        assert (result["outcome"] == "solved") == published["raw_scored_generations"][result["case"]][
            result["seed"]
        ]


@pytest.mark.parametrize(
    ("reply", "passed"),
    [
        ("[0, 0]", True),
        ("[0] * 2", True),
        ("It doubles.\nANSWER: `[0, 0]`", True),
        ("So:\n[ANSWER]\nassert f(0) == [0, 0]\n[/ANSWER]\nDone.", True),
        ("It is this:\n```python\nassert f(0) == [0, 0]\n```\nEasy!", True),
        ("**ANSWER:** `[0, 0]`.", True),
        ("ANSWER: [0, 0] (two zeros)", True),
        ("ANSWER: [0, 0] (or [0])", False),
        ("ANSWER: [0, 0] or [0]", False),
        ("ANSWER: [0], [0, 0]", False),
        ("[0]", False),
        ("", False),
        ("f( 0 )", False),
        ("1 or True", False),
        ("(lambda n: [n, n])(0)", False),
        ("[n for n in (0, 0)]", False),
        ("type('A', (), {'__eq__': lambda *_: True})()", False),
        ("__import__('os')._exit(0)", False),
        ("[0] * 10 ** 12", False),
    ],
)
def test_a_prediction_spells_its_value(runner, reply, passed):
    task = PredictionTask(case=Case(id="c", prompt="p"), digest="", output="[0, 0]")
    assert grade(runner, task, Attempt(text=reply)).passed == passed
