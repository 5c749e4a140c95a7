import json
import os
import random
import signal
from collections import Counter

import pytest

from tests.project import EXACT, wait_until

COUNTED = "print(case.id, file=open('calls', 'a'))\n"
RIGHT = "return 'a' + case.id[1:]"
# Says when the run has stopped, and gives the calls in flight a grace that no load can use up.
TELL_THE_STOP = """
from pytest_alicebench.run import controller, coordinator, worker
controller.INTERRUPT_GRACE_S *= 30
worker.INTERRUPT_GRACE_S *= 30
stop = coordinator.Coordinator.stop

def telling(self, reason: str) -> None:
    stop(self, reason)
    open("stopped", "w").close()

coordinator.Coordinator.stop = telling
"""


def test_only_errors_are_retried_and_stored_attempts_are_not_solved_again(project):
    project.write("broken", "")
    body = "attempt = solver.solve(case)\n1 / (case.id != 'c1' or not os.path.exists('broken'))\n"
    project.bench(cases=4, body=body + "assert judge.exact(case, attempt)")
    agent = project.agent(
        f"{COUNTED}1 / (case.id != 'c2' or not os.path.exists('broken'))\n"
        f"if case.id == 'c3': return 'no'\n{RIGHT}"
    )
    first = project.pytester.runpytest_subprocess(agent)
    first.assert_outcomes(passed=1, failed=1, errors=2)
    (project.path / "broken").unlink()
    second = project.pytester.runpytest_subprocess(agent, "--alice-resume", "-n", "2")
    second.assert_outcomes(passed=3, failed=1)
    assert project.lines("calls") == ["c0", "c1", "c2", "c3", "c2"]
    assert len(list(project.path.glob(".alicebench/runs/*"))) == 1
    third = project.pytester.runpytest_subprocess(agent, "--alice-resume")
    assert third.ret == 4
    assert "no incomplete run" in third.stderr.str()


def test_a_torn_or_damaged_journal_loses_only_those_lines(project):
    project.bench(cases=5)
    agent = project.agent(COUNTED + RIGHT)
    run = project.pytest(agent)
    journal = run.folder / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    cut = [n for n, line in enumerate(lines) if json.loads(line)["event"] == "attempt"][2]
    journal.write_text("".join([lines[0], "\x00garbage\n", *lines[2:cut], lines[cut][:30]]))
    resumed = project.pytest(agent, "--alice-resume", out=run.folder)
    assert resumed.status == 0
    assert project.lines("calls")[5:] == ["c2", "c3", "c4"]
    assert "1 damaged lines" in resumed.output


def test_a_changed_plan_is_refused(project, monkeypatch):
    project.config(
        'solver = "alice"\nsolvers.alice = { kind = "python", function = "agent:solve", version = "${SHA}" }'
    )
    project.bench()
    project.agent(RIGHT)
    monkeypatch.setenv("SHA", "one")
    run = project.pytest()
    before = run.bundle.read_bytes()
    assert "the items" in project.pytest("--alice-resume", "--alice-seeds=2", out=run.folder).output
    monkeypatch.setenv("SHA", "two")
    project.bench(body=f"{EXACT}, 'edited'")
    refused = project.pytest("--alice-resume", out=run.folder)
    assert refused.status == 4
    assert "the file test_quiz.py; the version of alice" in refused.output
    assert run.bundle.read_bytes() == before


def test_kills_at_random_points_repeat_only_calls_in_flight(project, monkeypatch):
    project.bench(cases=120)
    # However late the kill comes, the run is not over by then.
    hold = "wait_until(lambda: len(lines('calls')) <= int(os.environ['MOST_CALLS']))"
    arguments = [
        project.agent(f"{COUNTED}time.sleep(0.03)\n{hold}\n{RIGHT}"),
        "--alice-approve",
        "--alice-concurrency=5",
    ]
    out = project.path / "out"
    rng, stored_at = random.Random(0), {}
    for kill, workers in enumerate(["2", "0", "2"]):
        calls = len(project.lines("calls")) + rng.randint(3, 25)
        monkeypatch.setenv("MOST_CALLS", str(calls + 5))
        process = project.start(*arguments, "-n", workers, *["--alice-resume"] * bool(kill), out=out)
        wait_until(lambda calls=calls: len(project.lines("calls")) >= calls)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        for event in map(json.loads, (out / "journal.jsonl").read_text().split("\n")[:-1]):
            if event["event"] == "attempt":
                stored_at.setdefault(event["key"][1], len(project.lines("calls")))
    monkeypatch.setenv("MOST_CALLS", "999")
    run = project.pytest(*arguments, "--alice-resume", out=out)
    calls = project.lines("calls")
    assert (run.status, len(run.results)) == (0, 120)
    assert not any(case in calls[position:] for case, position in stored_at.items())
    assert len(calls) <= 120 + 3 * 5
    results = Counter(
        e["trace"]["result"]["case"]
        for e in map(json.loads, project.lines("out/journal.jsonl"))
        if "trace" in e
    )
    assert set(results.values()) == {1}


@pytest.mark.parametrize(("workers", "how"), [("0", "SIGINT"), ("2", "SIGINT"), ("2", "SIGTERM")])
def test_an_interrupt_stops_the_spending_and_leaves_a_bundle(project, workers, how):
    project.bench(cases=50)
    project.write("conftest.py", TELL_THE_STOP)
    late = "if int(case.id[1:]) >= 4: wait_until(lambda: os.path.exists('stopped')), time.sleep(0.2)"
    agent = project.agent(f"{COUNTED}{late}\n{RIGHT}")
    process = project.start(agent, "--alice-concurrency=4", "-n", workers, "--junitxml=junit.xml", out="out")
    wait_until(lambda: len(project.lines("calls")) >= 8)
    (os.killpg if how == "SIGINT" else os.kill)(process.pid, getattr(signal, how))
    output = process.communicate(timeout=180)[0]
    assert (process.returncode, len(project.lines("calls"))) == (6, 8), output
    outcomes = Counter(
        r["outcome"] for r in json.loads((project.path / "out/report.json").read_text())["results"]
    )
    assert outcomes == {"solved": 8, "not_run": 42}
    verified = project.alicebench("verify", "out/bundle.tar.zst")
    assert verified.status == 0
    assert "incomplete" in verified.output


def test_the_cache_is_off_by_default_and_keyed_on_content_and_seed(project, home):
    project.bench(cases=2, marks="@pytest.mark.seeds(3)")
    agent = project.agent(f"{COUNTED}1 / (case.id == 'c0')\n{RIGHT}")

    def calls(*arguments):
        (project.path / "calls").unlink(missing_ok=True)
        project.pytest(agent, *arguments)
        return Counter(project.lines("calls"))

    assert calls("--alice-cache") == {"c0": 3, "c1": 3}
    assert calls("--alice-cache") == {"c1": 3}
    assert project.pytest(agent, "--alice-cache").results[0]["checks"] == {"cached": True}
    assert calls() == {"c0": 3, "c1": 3}
    assert calls("--alice-cache", "--alice-min-score=1") == {"c0": 3, "c1": 3}
    project.jsonl("quiz.jsonl", [{"id": "c0", "prompt": "reworded", "answer": "a0"}])
    assert calls("--alice-cache") == {"c0": 3}
    next((home / "cache").glob("answers*")).write_text("damaged" * 100)
    assert calls("--alice-cache") == {"c0": 3}
    assert calls("--alice-cache") == {}


def test_old_replies_cannot_pass_for_a_new_agents(project):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    project.pytester.run(*git, "init")
    project.pytester.run(*git, "commit", "--allow-empty", "-m", "one")
    project.bench()
    gated = [project.agent(RIGHT), "--alice-min-score=50"]
    complete = project.pytest(*gated)
    assert "is complete" in project.pytest(*gated, "--alice-resume", out=complete.folder).output
    agent = project.agent(f"1 / (case.id != 'c2')\n{RIGHT}")
    partial = project.pytest(agent)
    project.pytester.run(*git, "commit", "--allow-empty", "-m", "two")
    assert (
        "the commit, which stands for" in project.pytest(agent, "--alice-resume", out=partial.folder).output
    )


def test_two_runs_cannot_share_a_folder(project):
    project.bench(cases=1)
    agent = project.agent(f"{COUNTED}wait_until(lambda: os.path.exists('go'))\n{RIGHT}")
    first = project.start(agent, out="out")
    wait_until(lambda: project.lines("calls"))
    second = project.pytest(agent, "--alice-resume", out=project.path / "out")
    project.write("go", "")
    first.communicate()
    assert (first.returncode, second.status, project.lines("calls")) == (0, 4, ["c0"])
    assert "another run is using" in second.output
