def test_it_lists_each_invalid_case(project):
    body = """
attempt = solver.solve(case)
sound = case.id != "c2" and (case.id, case.seed) != ("c3", 1)
assert case.id == "c1" or (sound and judge.exact(case, attempt))
"""
    project.config("min_score = 99\nsolver = 'python:absent:solve'")
    project.bench(cases=30, options='axis="agentic", tiny=1', body=body)
    run = project.alicebench("selfcheck", "--repeat=2", "test_quiz.py")
    assert run.status == 1
    assert "quiz: 27 of 30 cases are valid" in run.output
    assert "c1: null is solved" in run.output
    assert "c2: reference is unsolved:" in run.output
    assert "c3: reference is unsolved in some repeats" in run.output


def test_it_passes_a_sound_benchmark_without_calling_a_conftests_solver(project):
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef solver(): return lambda *_: 1 / 0")
    project.bench()
    run = project.alicebench("selfcheck", "-m", "quiz", ".")
    assert (run.status, run.output) == (0, "quiz: 3 of 3 cases are valid")
