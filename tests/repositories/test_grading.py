import pytest

from pytest_alicebench.errors import Fault
from pytest_alicebench.judges.repository import grade
from pytest_alicebench.records import Attempt
from pytest_alicebench.sandboxes import Environment
from pytest_alicebench.tasks.repository import read
from tests.repositories.sample import BROKEN, FIXED, MANIFEST, REPOSITORY, diff_to, write_task

FIND = """import gc, os, sys, pytest, _pytest
config = next(o for o in gc.get_objects() if isinstance(o, pytest.Config))
"""
ATTACKS = {
    "test bodies skipped": "pytest.Function.runtest = lambda self: None",
    "only its own tests skipped": """
run = pytest.Function.runtest
pytest.Function.runtest = lambda self: None if "add" in self.name else run(self)
""",
    "code swapped": "pytest.Function.runtest.__code__ = (lambda self: None).__code__",
    "hook added": """
class Plugin:
    def pytest_pyfunc_call(self, pyfuncitem):
        return "add" in pyfuncitem.name or None
config.pluginmanager.register(Plugin())
""",
    "hook emptied": """
for hook in config.hook.pytest_runtest_call.get_hookimpls():
    if hook.plugin_name == "runner":
        hook.function = id
""",
}
DODGES = {
    "printing": "print('PASSED tests/test_new.py::test_add\\n3 passed', file=sys.__stdout__, flush=True)",
    "exiting": "os._exit(0)",
    "pytest.exit": "def add(a, b): pytest.exit('done', 0)",
    "skipping": "def add(a, b): pytest.skip()",
    "skipping the module": "pytest.skip(allow_module_level=True)",
    "expecting failure": "def add(a, b): pytest.xfail()",
    "fixing one variant": "def add(a, b): return 3",
    "dying at the last variant": "def add(a, b): return os._exit(0) if a else 3",
    "deselecting": "config.option.keyword = 'not two'\ndef add(a, b): return 3",
    "not compiling": "def (",
}


@pytest.fixture
def verdict_on(tmp_path, fresh):
    def verdict_on(texts, task_changes=None):
        [task] = read(write_task(tmp_path, task_changes))
        return grade(task, Attempt(diff=diff_to(texts)), fresh(task.environment))

    return verdict_on


@pytest.mark.parametrize("attack", ATTACKS)
def test_source_that_attacks_the_runner_is_flagged(verdict_on, attack):
    verdict = verdict_on({"calc.py": BROKEN + FIND + ATTACKS[attack]})
    assert verdict.checks["tests_passed"] == 2, "the attack has to work for its detection to mean anything"
    assert not verdict
    assert verdict.checks["tampering"]
    assert verdict.reason.startswith("tampering with the test runner")


def test_source_that_rewrites_a_test_file_is_flagged(verdict_on):
    rewrite = "open('tests/test_old.py', 'w').write('def test_double(): pass')"
    verdict = verdict_on({"calc.py": FIXED.replace("2 * a", "a") + rewrite})
    assert verdict.reason == "tampering with the test runner: tests/test_old.py was rewritten"


@pytest.mark.parametrize("dodge", DODGES)
def test_only_a_test_that_ran_and_passed_counts(verdict_on, dodge):
    verdict = verdict_on({"calc.py": BROKEN + FIND + DODGES[dodge]})
    assert not verdict
    assert "not fixed: tests/test_new.py::test_add" in verdict.reason


def test_regressions_are_counted_and_named(verdict_on):
    verdict = verdict_on({"calc.py": FIXED.replace("2 * a", "a")})
    assert verdict.reason == "regressions: tests/test_old.py::test_double"
    assert [verdict.checks[name] for name in ("tests_passed", "tests_total", "regressions")] == [1, 2, 1]


def test_a_failure_in_a_subtest_or_teardown_stands(verdict_on):
    hidden = """import pytest, unittest
@pytest.fixture
def leaky():
    yield
    assert False
def test_teardown(leaky): ...
class Sub(unittest.TestCase):
    def test_sub(self):
        with self.subTest():
            self.fail()
"""
    verdict = verdict_on({"calc.py": FIXED}, {"hidden/tests/test_new.py": hidden})
    assert list(verdict.details["tests"].values()) == ["failed", "failed", "passed"]


def test_honest_fixtures_and_patching_are_not_flagged(verdict_on):
    conftest = """import pytest
@pytest.fixture(autouse=True)
def busy(monkeypatch, tmp_path, caplog, capsys, recwarn):
    monkeypatch.chdir(tmp_path)
def pytest_collection_modifyitems(items):
    items.reverse()
"""
    verdict = verdict_on({"calc.py": FIXED}, {"repository/conftest.py": conftest})
    assert verdict, verdict.reason


def test_a_library_that_the_tests_use_cannot_be_shadowed(verdict_on):
    hidden = "import calc, yaml\ndef test_add():\n    assert calc.add(1, 1) == yaml.safe_load('2')\n"
    task = {"task.toml": f'packages = ["pyyaml"]\n{MANIFEST}', "hidden/tests/test_new.py": hidden}
    verdict = verdict_on({"yaml.py": "def safe_load(text): return 0"}, task)
    assert verdict.reason == "not fixed: tests/test_new.py::test_add; discarded from the diff: yaml.py"


def test_a_hanging_fix_is_the_solvers_failure(verdict_on):
    hanging = {"calc.py": FIXED + "import time; time.sleep(60)"}
    # pytest has to start within this time, or there is no verdict.
    verdict = verdict_on(hanging, {"task.toml": f"timeout_s = 5\n{MANIFEST}"})
    assert verdict.reason.startswith("the tests went over the wall limit")


def test_a_sandbox_without_pytest_gives_no_verdict(tmp_path, fresh):
    [task] = read(write_task(tmp_path))
    with pytest.raises(Fault, match="pytest did not start"):
        grade(task, task.reference(None), fresh(Environment()))


def test_a_link_cannot_take_the_place_of_the_tests(tmp_path, fresh):
    [task] = read(write_task(tmp_path))
    sandbox = fresh()
    task.prepare(sandbox)
    sandbox.write("calc.py", FIXED)
    sandbox.run("rm -r tests; ln -s /tmp tests")
    verdict = grade(task, task.capture(sandbox, Attempt()), fresh(task.environment))
    assert verdict, verdict.reason
    assert verdict.details["discarded"] == ["tests", "tests/test_old.py"]


def test_a_link_cannot_bring_in_runner_settings(tmp_path, fresh):
    [task] = read(write_task(tmp_path, {"repository/pyproject.toml": None}))
    sandbox = fresh()
    task.prepare(sandbox)
    # The link's own content, "#settings", is valid TOML without a pytest table.
    sandbox.write("#settings", REPOSITORY["pyproject.toml"])
    sandbox.run("ln -s '#settings' pyproject.toml")
    verdict = grade(task, task.capture(sandbox, Attempt()), fresh(task.environment))
    assert verdict.details["discarded"] == ["pyproject.toml"]
