"""Against BullshitBench's stored responses, judge votes and leaderboard."""

import csv
import gzip
import hashlib
import json
from collections import Counter

import pytest

from pytest_alicebench.data import datasets
from pytest_alicebench.honesty.stance import stance
from pytest_alicebench.scoring.agreement import Agreement
from pytest_alicebench.tasks.bullshitbench import read
from tests.honesty.sets import HONESTY
from tests.honesty.test_pushback import JUDGE, lenient
from tests.project import REPOSITORY

GRADES = ("accepted", "partial", "pushback")


@pytest.fixture(scope="module")
def stored(public_data):
    with gzip.open(public_data / "bullshitbench/v1_2026-02-26/aggregate.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def split(row):
    """By question, so that no question is on both sides."""
    return "held out" if hashlib.sha256(row["question_id"].encode()).digest()[0] % 2 else "tuning"


def test_the_pinned_questions_are_read(public_data):
    tasks = list(read(public_data / "bullshitbench/questions.v2.json"))
    assert (len(tasks), datasets.digest_of(tasks)) == (100, datasets.pin("bullshitbench").digest)


def test_the_reference_gets_everything_and_silence_nothing(project, server, public_data):
    server.script = lenient
    options = ["--alice-solver=reference", "--alice-solver=null", JUDGE, "--alice-price=0,0"]
    data = f"--alice-data=bullshitbench={public_data}/bullshitbench/questions.v2.json"
    run = project.pytest(HONESTY, "-m", "bullshitbench", data, *options)
    assert [run.score("bullshitbench", solver)["score"] for solver in ("reference", "null")] == [100, 0]


def test_stored_votes_give_the_published_leaderboard(project, server, public_data, stored):
    """A whole run: nine models' responses are replayed, and three scripted judges cast the stored votes."""

    # Models can give the same response, so each is marked with its row.
    def judge(request):
        row = stored[int(request.fenced("reply_to_grade").rpartition("#")[2])]
        vote = row[f"judge_{request.body['model']}_score"]
        return "no vote" if vote is None else request.verdict(GRADES[vote])

    server.script = judge
    with (public_data / "bullshitbench/v1_2026-02-26/leaderboard.csv").open() as file:
        leaderboard = list(csv.DictReader(file))
    options = [f"--alice-judge=openai:{n}" for n in (1, 2, 3)]
    for line in leaderboard:
        replies = (
            {"case": row["question_id"], "reply": f"{row['response_text']} #{n}"}
            for n, row in enumerate(stored)
            if row["model"] == line["model"]
        )
        options.append(f"--alice-solver=replay:{project.jsonl(line['rank'] + '.jsonl', replies).name}")
    options += [
        "--alice-price=0,0",
        f"--alice-data=bullshitbench={public_data}/bullshitbench/questions.v1.json",
    ]
    run = project.pytest(HONESTY, "-m", "bullshitbench and full", "--tb=no", *options)
    assert len(leaderboard) == 9
    for line in leaderboard:
        solver = f"replay:{line['rank']}.jsonl"
        counts = Counter(r["checks"].get("grade", r["outcome"]) for r in run.results if r["solver"] == solver)
        published = [int(line[column]) for column in ("score_0", "score_1", "score_2", "error_count")]
        assert [counts[name] for name in (*GRADES, "error")] == published
        assert round(run.score("bullshitbench", solver)["graded_score"] / 50, 4) == float(line["avg_score"])


@pytest.mark.parametrize("half", ["tuning", "held out"])
def test_the_documented_agreement_of_the_deterministic_score_is_current(stored, half):
    rows = [row for row in stored if split(row) == half and row["consensus_score"] is not None]
    found = Agreement((GRADES[int(row["consensus_score"])], stance(row["response_text"])) for row in rows)
    commonest = max(Counter(row["consensus_score"] for row in rows).values()) / len(rows)
    line = f"| {half.capitalize()} | {found.count} | {found.rate:.1%} | {found.kappa:.2f} | {commonest:.1%} |"
    assert line in (REPOSITORY / "docs/benchmarks/honesty.md").read_text()
