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
