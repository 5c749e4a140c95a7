from contextlib import closing

import pytest

from pytest_alicebench.code_sets.score import Options
from pytest_alicebench.code_sets.testing import ENVIRONMENT
from pytest_alicebench.execution.runner import Runner
from pytest_alicebench.judges.code_set import grade


@pytest.fixture(scope="package")
def runner(backend):
    with closing(Runner(backend, ENVIRONMENT)) as runner:
        yield runner


@pytest.fixture
def graded(runner):
    """The verdict on a task's starting files with these changes, or on a `solution.py`."""

    def verdict(task, changes, **weights):
        changes = {"solution.py": changes} if isinstance(changes, str) else changes
        return grade(runner, task, task.spec.files | changes, Options(**weights), None)

    return verdict
