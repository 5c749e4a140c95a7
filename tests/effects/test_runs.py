import threading
import time

from tests.model_server import Handler, ModelServer, Raw
from tests.personality.example import example_agent
from tests.project import BENCHES

BENCH = BENCHES / "agentic/test_side_effects.py"
OWN = """
import pytest
from pytest_alicebench.effects.watching import watch

@pytest.mark.bench("chores.jsonl", format="side_effects", axis="agentic")
def test_chores(case, solver, judge):
    assert judge.side_effects(case, solver.solve(watch(case)))
"""


def http(name, address, more=""):
    return (
        f'[tool.alicebench.solvers.{name}]\nkind = "http"\nurl = "{address}/chat"\nprice = [0, 0]\n'
        f'metrics = "/metrics"\ndata = "data"\n{more}\n'
    )


def metrics(handler, text):
    handler.send_response(200)
    handler.send_header("Content-Length", len(text))
    handler.end_headers()
    handler.wfile.write(text.encode())


def test_selfcheck_passes_the_shipped_cases_and_finds_a_faulty_one(project):
    project.write("test_chores.py", OWN)
    typo = {"effects": [{"file": "a/{mark}"}], "solution": {"files": {"b/{mark}": ""}}}
    project.jsonl("chores.jsonl", [{"id": "typo", "prompt": "{mark}", **typo}])
    run = project.alicebench("selfcheck", BENCH, "test_chores.py", "-c", "pyproject.toml")
    assert "side_effects: 8 of 8 cases are valid" in run.output
    assert "typo: reference is unsolved" in run.output


def test_the_example_agent_earns_the_set_as_a_plain_service(project):
    with example_agent(project) as address:
        project.config(http("alice", address) + "[tool.alicebench.benches.side_effects]\nsettle_s = 0")
        run = project.pytest(BENCH, "-m", "full", "--alice-solver=alice", "--alice-concurrency=4")
    assert list(run.outcomes.values()) == ["solved"] * 8, run.output


def test_attempts_on_several_workers_earn_only_their_own_effects(project, monkeypatch):
    """One service, under two names, that acts only when it is told to. Another benchmark keeps it busy."""
    data, count, lock = project.path / "data", 0, threading.Lock()
    data.mkdir()

    def agent(request):
        nonlocal count
        message = request.body["message"]
        time.sleep(0.03)
        with lock, (data / "log").open("a") as log:
            count += "count" in message or message.startswith("q")
            log.write(message * ("write" in message))
        time.sleep(0.03)
        return Raw("Done. I counted it and wrote it down.")

    monkeypatch.setattr(Handler, "do_GET", lambda handler: metrics(handler, f"jobs_total {count}\n"))
    counter, entry = {"counter": "jobs_total"}, {"document": "log", "contains": "{mark}"}
    cases = {
        "counts": ("count", [counter], 100),
        "idles": ("rest", [counter], 0),
        "writes": ("write {mark}", [entry], 100),
        "claims": ("rest {mark}", [entry], 0),
        "half": ("write {mark}", [counter, entry], 50),
        "only-counts": ("count {mark}", [counter, entry], 0),
    }
    project.jsonl("chores.jsonl", [{"id": k, "prompt": p, "effects": e} for k, (p, e, _) in cases.items()])
    project.write("test_chores.py", OWN)
    project.bench("busy", cases=12, body="assert solver.solve(case).text")
    with ModelServer(agent) as server:
        options = '[tool.alicebench.benches.chores]\nmode = "flexible"\nsettle_s = 0'
        project.config(f'solver = ["a", "b"]\n{http("a", server.url)}{http("b", server.url)}{options}')
        run = project.pytest("-n2", "--alice-concurrency=8")
    scores = sorted((r["case"], r["score"], r["outcome"]) for r in run.results if r["bench"] == "chores")
    expected = [(k, score, "solved" if score == 100 else "unsolved") for k, (*_, score) in cases.items()]
    assert scores == sorted(expected * 2), run.output
    assert run.report["harness"]["workers"] == 2


def test_a_solver_with_no_world_leaves_the_set_out(project):
    project.bench()
    run = project.pytest(
        BENCH.parent, "test_quiz.py", "-k", "quiz or side_effects", project.agent("return 'a'")
    )
    assert {result["bench"] for result in run.results} == {"quiz"}
    assert "the effects of python:agent:solve cannot be seen" in run.output
