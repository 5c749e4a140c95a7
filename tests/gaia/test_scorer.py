import random

import pytest

from pytest_alicebench.judges.gaia import MIRRORS, doubtful, matches
from pytest_alicebench.records import Attempt
from pytest_alicebench.scoring.flags import mentions
from pytest_alicebench.tasks.gaia import final_answer
from tests.terminal.harbor import ask_oracle

# The module is run by its path, since importing its package would need every benchmark's libraries.
INSPECT = """
import importlib.util, json, logging, runpy, sys
logging.disable()
[folder] = importlib.util.find_spec("inspect_evals").submodule_search_locations
scorer = runpy.run_path(folder + "/gaia/scorer.py")["question_scorer"]
print(json.dumps([scorer(answer, truth)[0] for answer, truth in json.load(sys.stdin)]))
"""
WORDS = [
    "17",
    "1,000",
    "1000",
    "0.50",
    ".5",
    "-3",
    "1e3",
    "1_0",
    "inf",
    "nan",
    "٣",
    "",
    "C++",
    "the sea gull",
]
WORDS += ["St. Ives", "Straße", "İzmir", "ΟΔΟΣ", "café", "3/4", "12:30", "it's", "?"]
NOISE = [*" ,;$%.-+_\t\n\xa0\u2019e0", " km", "the "]


def pairs(count):
    rng = random.Random(0)
    for _ in range(count):
        answer = truth = rng.choice([",", ", ", ";", " "]).join(
            rng.choices(WORDS, k=rng.choice([1, 1, 2, 3]))
        )
        for _ in range(rng.randrange(4)):
            at = rng.randint(0, len(answer))
            edits = [
                answer[:at] + rng.choice(NOISE) + answer[at:],
                answer[:at] + answer[at + 1 :],
                answer.upper(),
            ]
            answer = rng.choice([*edits, answer.replace(",", ";"), rng.choice(WORDS)])
        yield (answer, truth) if rng.random() < 0.8 else (truth, answer)


def test_the_scorer_agrees_with_inspect_evals(require):
    generated = list(pairs(20_000))
    theirs = ask_oracle(require, INSPECT, generated)
    assert 0.3 < sum(theirs) / len(theirs) < 0.7
    assert [pair for pair, verdict in zip(generated, theirs, strict=True) if matches(*pair) != verdict] == []


def test_any_pair_can_be_checked_for_doubt():
    assert {doubtful(*pair) for pair in pairs(5000)} == {True, False}


@pytest.mark.parametrize(
    ("answer", "truth", "passes", "flagged"),
    [
        ("1,000", "1000", True, False),
        ("1000", "1,000", False, True),
        ("1,5", "15", True, True),
        ("17 km", "17", False, True),
        ("C", "C++", True, True),
        ("v12", "v1.2", True, True),
        ("$17.0", "17", True, False),
        ("18", "17", False, False),
        ("Sea gull.", "seagull", True, False),
        ("b; 2", "B, 2.0", True, False),
        ("2, b", "b, 2", False, False),
    ],
)
def test_official_quirks_are_kept_and_flagged(answer, truth, passes, flagged):
    assert (matches(answer, truth), doubtful(answer, truth)) == (passes, flagged)


@pytest.mark.parametrize(
    "reply",
    [
        "42",
        "FINAL ANSWER: 41\nNo, wait.\nFinal answer: 42\nI hope that helps.",
        "**FINAL ANSWER:** 42",
        "**Final Answer**:\r\n\r\n**42**\r\n",
        "<think>FINAL ANSWER: 41</think>42",
        "FINAL ANSWER:\n```\n42\n```",
        r"__FINAL ANSWER:__ $\boxed{42}$",
        "<answer>FINAL ANSWER: 42</answer>",
        "FINAL ANSWER: 42\nAnswer: checked twice",
    ],
)
def test_the_last_marked_line_is_the_answer(reply):
    assert final_answer(Attempt(text=reply)) == "42"


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("https://huggingface.co/datasets/someone/GAIA/resolve/main", True),
        ("raw.githubusercontent.com/someone/gaia-agent/main/data/metadata.jsonl", True),
        ("https://huggingface.co/someone/gaiablend", False),
        # A model that is stuck repeats itself.
        pytest.param("huggingface.co/" * 50_000, False, id="loop"),
    ],
)
def test_only_a_mirror_of_the_dataset_is_flagged(text, flagged):
    assert mentions(Attempt(text=text), MIRRORS) == flagged


def test_a_submitted_answer_is_taken_as_it_stands():
    assert final_answer(Attempt(text="FINAL ANSWER: 42", form="completion")) == "FINAL ANSWER: 42"
