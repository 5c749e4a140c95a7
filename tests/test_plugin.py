"""The plugin in projects that have no benchmark, or did not ask for one."""

import pytest

from tests.project import EXACT

SPY = """
import sys
events = []
def audit(event, args):
    writes = event == "open" and isinstance(args[1], str) and set(args[1]) & set("wax")
    if event.startswith("socket.") or event == "os.mkdir" or writes:
        events.append((event, args))
sys.addaudithook(audit)

def pytest_unconfigure():
    heavy = {"pydantic", "nacl", "zstandard", "httpx2", "rich", "yaml", "sqlite3", "click"}
    print("SPY", sorted(heavy & sys.modules.keys()), [e for e in events if "/dev/null" not in str(e)])
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_it_is_inert_without_benchmarks(project, home, monkeypatch, workers):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.write("conftest.py", SPY)
    project.write("test_plain.py", "import pytest\n@pytest.mark.bench\ndef test_one(): pass")
    run = project.pytest("-p", "alicebench", "-p", "xdist", "-q", "-s", "-n", workers)
    assert run.status == 0
    assert "SPY [] []" in run.output if workers == "0" else "SPY []" in run.output
    assert "alicebench" not in run.output
    assert not run.folder.exists()
    assert not (project.path / ".alicebench").exists()
    assert not list(home.iterdir())


def test_it_can_be_switched_off(project):
    project.write("test_plain.py", "def test_one(): pass")
    project.pytester.runpytest_subprocess("-p", "no:alicebench").assert_outcomes(passed=1)


def test_bare_pytest_runs_what_it_ran_before_init(project):
    project.write("test_plain.py", "def test_one(): pass")
    assert project.alicebench("init").status == 0
    run = project.pytest()
    assert "1 passed in" in run.output
    assert not run.folder.exists()
    assert "pytest benches -m" in project.pytest("-m", "reasoning").output
    assert "test_swe_starter[" in project.pytest("benches", "--collect-only", "-q").output


def test_the_default_folder_is_ignored_by_git_and_the_commit_is_attested(project):
    project.bench()
    project.write(".gitignore", "__pycache__\n.pytest_cache\nstdout\nstderr\nrunpytest*\n")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in ["init"], ["add", "."], ["commit", "-m", "start"]:
        project.pytester.run(*git, *arguments)
    commit = project.pytester.run("git", "rev-parse", "HEAD").outlines[0]
    project.pytester.runpytest_subprocess().assert_outcomes(passed=3)
    assert project.pytester.run("git", "status", "--porcelain").outlines == []
    assert len(list(project.path.glob(".alicebench/runs/*/bundle.tar.zst"))) == 1
    assert project.pytest().report["git"] == {"commit": commit, "dirty": False}
    assert project.pytest().report["git"] == {"commit": commit, "dirty": True}


def test_items_have_the_place_and_the_fixtures_that_pytest_would_give_them(project):
    project.bench(
        cases=2, fixtures="request", body=f"assert request.getfixturevalue('case') == case\n{EXACT}"
    )
    project.write("conftest.py", "def pytest_runtest_logstart(location): print('AT', location)")
    run = project.pytest("-s")
    assert run.status == 0
    assert "AT ('test_quiz.py', 1, 'test_quiz[c1]')" in run.output


def test_its_own_modules_are_not_rewritten_and_compiled_again_in_each_run(project):
    check = "from pytest_alicebench.run import body\nassert '@py_builtins' not in vars(body)"
    project.bench(cases=1, body=f"{check}\n{EXACT}")
    # An installed wheel is marked like this, but an editable one is not.
    project.write("conftest.py", "import pytest\npytest.register_assert_rewrite('pytest_alicebench.run')")
    assert project.pytest().status == 0


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_file_that_an_agent_leaves_open_is_still_written(project, workers):
    project.bench(cases=2)
    agent = "LOG = open('log', 'a')\ndef solve(case, sandbox):\n    print(case.id, file=LOG)\n    return ''"
    project.write("agent.py", agent)
    project.pytest("--alice-solver=python:agent:solve", "-n", workers)
    assert sorted(project.lines("log")) == ["c0", "c1"]
