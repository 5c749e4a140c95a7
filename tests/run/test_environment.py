BETWEEN_ITEMS = """import os
def pytest_runtest_logfinish():
    with open("seen", "a") as file:
        print("PYTEST_CURRENT_TEST" in os.environ, file=file)
"""


def test_no_variable_vanishes_while_a_body_may_be_copying_the_environment(project):
    project.write("conftest.py", BETWEEN_ITEMS)
    project.bench()
    assert project.pytest("--alice-concurrency=3").status == 0
    assert project.lines("seen") == ["True", "True", "False"]


def test_ordinary_tests_need_no_key_of_the_configured_solver_or_judge(project):
    project.bench()
    project.write("test_unit.py", "def test_ordinary(): assert 1 + 1 == 2")
    table = '[tool.alicebench.solvers.alice]\nkind = "openai"\nmodel = "m"\napi_key = "${UNSET_TOKEN}"'
    project.config(f'solver = "alice"\njudge = "alice"\nmin_score = 60\n{table}')
    assert project.pytest("-k", "ordinary").status == 0
    refused = project.pytest("-k", "c1")
    assert (refused.status, "needs the environment variable UNSET_TOKEN" in refused.output) == (4, True)
