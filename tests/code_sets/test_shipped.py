import subprocess
import sys

import pytest

from pytest_alicebench.code_sets import detection, testing
from pytest_alicebench.code_sets.bridge import write_tree
from pytest_alicebench.code_sets.score import Options
from pytest_alicebench.judges.code_set import first_failure
from tests.code_sets.samples import SETS, tasks_of
from tests.project import BENCHES


def test_every_reference_passes_and_every_wrong_solution_fails(project, backend):
    run = project.alicebench(
        "selfcheck",
        "-n",
        "2",
        *(str(BENCHES / "code" / f"test_{name}.py") for name in SETS),
        "-c",
        "pyproject.toml",
    )
    assert run.status == 0, run.output
    assert all(f"{name}: 20 of 20 cases are valid" in run.output for name in SETS), run.output


@pytest.mark.parametrize("name", SETS)
def test_each_set_spans_the_levels_and_each_task_has_a_wrong_solution(name):
    tasks = tasks_of(name)
    assert {task.labels["level"] for task in tasks} == {"easy", "medium", "hard"}
    assert [task.case.id for task in tasks if not task.wrong_attempts()] == []


@pytest.mark.parametrize("name", SETS)
def test_references_and_starting_files_need_under_a_third_of_the_time_limit(runner, name):
    cases = 0
    for task in tasks_of(name):
        hurried = task.but(spec=task.spec.but(cpu_s=task.spec.cpu_s // 3))
        outcomes = testing.run(runner, hurried, task.solution)
        assert first_failure(outcomes) is None, task.case.id
        cases += sum(len(outcome.cases) for outcome in outcomes.values())
        if task.spec.files:
            goals = hurried.but(tests=tuple(test for test in task.tests if test.part != "guard"))
            assert "timed out" not in str(testing.run(runner, goals, task.spec.files)), task.case.id
    assert name != "security" or cases >= 500


def test_detection_has_clean_files_and_does_not_pay_for_guessing():
    specs = [task.spec for task in tasks_of("security") if task.spec.weaknesses]
    assert specs
    for spec in specs:
        assert spec.files.keys() - spec.weaknesses.keys()
        for guess in (detection.WEAKNESSES, [], *([number] for number in detection.WEAKNESSES)):
            reply = detection.as_reply(dict.fromkeys(spec.files, guess), spec.files)
            assert detection.mark(reply, spec.weaknesses, spec.files).score(Options()) == 0


def test_a_slow_algorithm_runs_out_of_time(graded):
    [task] = [task for task in tasks_of("algorithms") if task.case.id == "tied_leaders"]
    hurried = task.but(spec=task.spec.but(cpu_s=2))
    naive = task.spec.tests[task.spec.tests.index("def naive") : task.spec.tests.index("@cases")]
    assert graded(hurried, naive + "leaders = naive").reason == "test_large: timed out (CPU limit)"


def test_each_reproduction_fails_under_plain_pytest_until_it_is_fixed(tmp_path):
    """One interpreter, forked for each run, because importing pytest is most of the cost."""
    expected = {}
    for task in tasks_of("debugging"):
        for stage, tree, status in ("before", {}, 1), ("after", task.solution, 0):
            write_tree(folder := tmp_path / f"{task.case.id}-{stage}", task.spec.shown | tree)
            expected[str(folder)] = status
    script = """
import os, sys, pytest
for folder in sys.argv[1:]:
    if not os.fork():
        os.chdir(folder), os.dup2(2, 1)
        os._exit(pytest.main(["--disable-plugin-autoload", "--assert=plain", "--tb=no", "-x"]))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
    done = subprocess.run([sys.executable, "-c", script, *expected], capture_output=True, timeout=300)
    assert dict(zip(expected, map(int, done.stdout.split()), strict=True)) == expected
