"""A result bears a solver's name only if that solver was asked."""

import subprocess
import sys

from tests.project import EXACT

MARKER = "import pytest\n@pytest.mark.bench('../quiz.jsonl', axis='code')\n"
REPLACING = """import pytest, types
@pytest.fixture
def solver(): return types.SimpleNamespace(solve=lambda case: 'a' + case.id[1])
"""
WRAPPING = """import pytest
@pytest.fixture
def solver(solver): return lambda case, sandbox: 'a0' if case.id == 'c0' else solver.solve(case)
"""


def labels(run):
    return {result["bench"]: result["solver"] for result in run.results}


def test_a_gate_on_a_solver_that_would_attempt_nothing_is_refused(project):
    project.write("conftest.py", REPLACING)
    project.bench()
    ungated = project.pytest("--alice-solver=null")
    assert (ungated.status, labels(ungated)) == (0, {"quiz": "fixture"})
    assert "so null did not attempt it" in ungated.output
    typed = project.pytest("--alice-solver=null", "--alice-min-score=50")
    assert typed.status == 4
    assert "null would attempt nothing, since quiz uses a `solver` fixture of its own" in typed.output
    project.config('solver = "null"')
    assert project.pytest("--alice-min-score=50").status == 4


def test_benchmarks_that_pass_the_solver_by_are_reported_apart(project):
    project.bench()
    project.write("own/conftest.py", REPLACING)
    project.write("own/test_replaced.py", f"{MARKER}def test_replaced(case, solver, judge): {EXACT}")
    project.write("own/test_wrapped.py", f"{WRAPPING}{MARKER}def test_wrapped(case, solver, judge): {EXACT}")
    project.write("own/test_direct.py", f"{MARKER}def test_direct(case): assert case.id")
    run = project.pytest("--alice-solver=null")
    assert labels(run) == {"quiz": "null", "replaced": "fixture", "wrapped": "fixture", "direct": "body"}
    assert [run.score(solver=name)["score"] for name in ("null", "fixture", "body")] == [0, 100, 100]
    assert "so null did not attempt it" in (run.folder / "summary.md").read_text()


def test_an_answer_that_the_solver_did_not_give_earns_it_nothing(project):
    project.write("conftest.py", WRAPPING)
    body = f"""
from pytest_alicebench import Attempt
if case.id in ("c0", "c1"):
    {EXACT}
else:
    assert judge.exact(case, Attempt(text="a2"))
"""
    project.bench(cases=4, body=body)
    run = project.pytest()
    assert run.outcomes == {"c0": "error", "c1": "solved", "c2": "error", "c3": "error"}
    assert "without asking reference" in run.results[0]["reason"]
    assert "never asked the solver" in run.results[2]["reason"]


def test_a_replay_path_is_relative_to_where_it_was_written(project, monkeypatch):
    project.bench(cases=1)
    project.jsonl("replies.jsonl", [{"case": "c0", "reply": "a0"}])
    monkeypatch.chdir(project.jsonl("sub/replies.jsonl", [{"case": "c0", "reply": "no"}]).parent)
    table = '[tool.alicebench.solvers.kept]\nkind = "replay"\ntarget = "replies.jsonl"'
    project.config(f'solver = "replay:replies.jsonl"\n{table}')
    here = ["..", "-c", "../pyproject.toml"]
    assert project.pytest(*here).outcomes == {"c0": "solved"}
    typed = project.pytest(*here, "--alice-solver=kept", "--alice-solver=replay:replies.jsonl")
    assert [result["outcome"] for result in typed.results] == ["solved", "unsolved"]


def test_a_benchmarks_name_does_not_act_as_another_marker(project):
    for name in ("tiny", "skip", "_draft"):
        project.bench(name, options='axis="agentic", tiny=1')
    run = project.pytest("-m", "tiny")
    assert (run.status, len(run.results)) == (0, 3)


def test_a_runs_folder_can_be_replayed(project):
    project.bench(cases=2)
    first = project.pytest(project.agent("return 'a0'"))
    assert project.pytest(f"--alice-solver=replay:{first.folder}").outcomes == {
        "c0": "solved",
        "c1": "unsolved",
    }


def test_a_module_is_looked_for_first_where_its_name_was_written(project, monkeypatch):
    project.write("evals/test_quiz.py", f"{MARKER}def test_quiz(case, solver, judge): {EXACT}")
    project.jsonl("quiz.jsonl", [{"id": "c0", "prompt": "q", "answer": "a0"}])
    typed = project.agent("return 'a0'")
    project.config('solver = "python:agent:solve"')
    monkeypatch.chdir(project.write("sub/agent.py", "def solve(case, sandbox): return 'no'").parent)
    pytest = [sys.executable, "-I", "-m", "pytest", "../evals"]  # As bare a path as the command's.
    assert [subprocess.run([*pytest, *more]).returncode for more in ([], [typed])] == [0, 1]
