import json

import pytest

from tests.project import EXACT


def timeless(rows):
    return [{name: value for name, value in row.items() if name != "duration_s"} for row in rows]


def test_any_number_of_workers_gives_the_same_results_and_one_bundle(project):
    project.bench(cases=12, marks="@pytest.mark.seeds(2)")
    agent = project.agent("open('calls', 'a').write('.')\nreturn 'a' + case.id[1 + case.seed :]")
    alone, three = project.pytest(agent, "-n", "0"), project.pytest(agent, "-n", "3")
    assert timeless(alone.results) == timeless(three.results)
    assert timeless(alone.report["scores"]) == timeless(three.report["scores"])
    assert alone.score()["score"] == 50
    assert len((project.path / "calls").read_text()) == 2 * 24
    assert list(three.folder.rglob("*.zst")) == [three.bundle]
    assert project.alicebench("verify", str(three.bundle)).status == 0
    assert json.loads(three.members()["report.json"]) == three.report


@pytest.mark.parametrize(
    "arguments", [[], ["--alice-concurrency=8"], ["--dist=loadfile"], ["--dist=worksteal"]]
)
def test_a_crashing_item_is_the_only_error(project, arguments):
    project.bench(cases=4)
    agent = project.agent(
        "time.sleep(0.1 if case.id == 'c2' else 0.3)\n"
        "if case.id == 'c2': os._exit(1)\nreturn 'a' + case.id[1]"
    )
    run = project.pytest(agent, "-n", "2", "--junitxml=junit.xml", *arguments, timeout=120)
    assert run.outcomes == {"c0": "solved", "c1": "solved", "c2": "error", "c3": "solved"}
    assert "crashed" in run.results[2]["reason"]
    assert run.status == 6
    assert "3 passed, 1 error" in run.output
    assert 'errors="1" failures="0" skipped="0" tests="4"' in (project.path / "junit.xml").read_text()


# The controller is still busy with the first item when the worker dies, and has yet to hear of the death.
LAGGING = """
from agent import wait_until
def pytest_runtest_logreport(report):
    if hasattr(report, "node") and (report.when, report.nodeid[-4:]) == ("teardown", "[c0]"):
        wait_until(lambda: report.node._down)
        report.node._down = False
"""


def test_items_sent_to_a_worker_that_has_just_died_go_to_another(project):
    project.write("conftest.py", LAGGING)
    project.bench(cases=40, fixtures="request")
    run = project.pytest(
        project.agent("if case.id == 'c8': os._exit(1)\nreturn 'a' + case.id[1:]"), "-n", "1"
    )
    assert (run.status, "39 passed, 1 error" in run.output) == (6, True), run.output


def test_a_crash_in_teardown_keeps_the_verdict(project):
    project.write(
        "conftest.py",
        "import os, pytest\n@pytest.fixture\ndef bomb(case):\n    yield\n    if case.id == 'c1': os._exit(1)",
    )
    project.bench(fixtures="bomb")
    run = project.pytest("-n", "2", timeout=120)
    assert set(run.outcomes.values()) == {"solved"}
    assert run.status == 1


def test_awkward_metadata_arrives_as_json(project):
    project.bench(cases=2)
    agent = project.agent(
        "import decimal, http, pathlib\n"
        "meta = {'path': pathlib.Path('/a'), 'enum': http.HTTPStatus.OK, 'money': decimal.Decimal('0.10'),"
        " 'nan': float('nan'), 'half': '\\ud83d'}\n"
        "return Attempt(text='\\udc80', meta=meta)"
    )
    attempt = project.pytest(agent, "-n", "2").traces("quiz")[0]["attempts"][0]
    assert attempt["meta"] == {"path": "/a", "enum": 200, "money": "0.10", "nan": None, "half": "\\ud83d"}
    assert attempt["text"] == "\\udc80"


def test_the_plan_is_journalled_first_and_results_as_they_arrive(project):
    project.config("min_score = 50\nlimits = { wall_s = 5 }")
    project.bench(body=f"os.system(f'cp out1/journal.jsonl seen-by-{{case.id}}')\n{EXACT}")
    run = project.pytest(project.agent("return 'x'"))
    events = [json.loads(line) for line in (project.path / "seen-by-c1").read_text().splitlines()]
    assert events[0]["plan"] == run.report["plan"]
    assert events[0]["plan"]["gates"]["min_score"] == {"overall": 50}
    assert [event["trace"]["result"]["case"] for event in events if event["event"] == "result"] == ["c0"]
    assert run.report["standard"] is False
    assert "Non-standard" in run.output
