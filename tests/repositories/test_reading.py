import codecs
import shutil

import pytest

from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped
from pytest_alicebench.tasks.repository import read
from tests.repositories.sample import HIDDEN, MANIFEST, write_task


def digests(folder):
    return {task.case.id: task.digest for task in read(folder)}


def test_the_starter_set_is_whole():
    tasks = list(read(shipped("fixtures", "swe_starter")))
    assert len(tasks) == 12
    assert len({tuple(task.base) for task in tasks}) == 3
    assert sum(task.fix.count("diff --git") > 1 for task in tasks) == 7
    assert all(task.pass_to_pass and task.wrong for task in tasks)


def test_what_an_installer_adds_changes_nothing(tmp_path):
    original = shipped("fixtures", "swe_starter")
    copy = shutil.copytree(original, tmp_path / "copy")
    for folder in [path for path in copy.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").mkdir(exist_ok=True)
        (folder / "__pycache__" / "x.cpython-311.pyc").write_bytes(b"\0")
    assert list(read(copy)) == list(read(original))


@pytest.mark.parametrize("name", ["issue.md", "repository/calc.py", "hidden/tests/test_new.py"])
def test_the_digest_covers_the_whole_task(tmp_path, name):
    before = digests(write_task(tmp_path))
    (tmp_path / name).write_text((tmp_path / name).read_text() + "# more\n")
    assert digests(tmp_path) != before


def test_files_saved_on_windows_give_the_same_task(tmp_path):
    before = digests(write_task(tmp_path))
    for path in (tmp_path / "task.toml", tmp_path / "issue.md"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert digests(tmp_path) == before


def test_every_other_test_has_to_stay_green_unless_some_are_listed(tmp_path):
    more = """
@pytest.fixture
def test_data(): ...
class TestMore:
    def test_one(self): ...
    def helper(self): ...
class Old(unittest.TestCase):
    def test_two(self): ...
"""
    [task] = read(write_task(tmp_path, {"hidden/more_test.py": more}))
    assert task.fail_to_pass == ("tests/test_new.py::test_add",)
    assert task.pass_to_pass == (
        "tests/test_old.py::test_double",
        "more_test.py::TestMore::test_one",
        "more_test.py::Old::test_two",
    )
    [task] = read(write_task(tmp_path, {"task.toml": f'pass_to_pass = ["more_test.py::Old"]\n{MANIFEST}'}))
    assert task.pass_to_pass == ("more_test.py::Old::test_two",)


def test_a_fix_may_be_a_diff_file(tmp_path):
    manifest = 'fail_to_pass = ["tests/test_new.py"]\nfix = "fix.diff"'
    [task] = read(write_task(tmp_path, {"task.toml": manifest, "fix.diff": "-a\r\n+b\r\n"}))
    assert task.reference(None).diff == "-a\r\n+b\r\n"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task.toml": "\nfix = ["}, r"task\.toml: invalid TOML"),
        ({"task.toml": None}, r"task\.toml: no such file"),
        ({"task.toml": f"version = 2\n{MANIFEST}"}, "'version' is wrong"),
        ({"task.toml": f"timeout = 3\n{MANIFEST}"}, "'timeout' is wrong"),
        ({"task.toml": f'repository = "gone"\n{MANIFEST}'}, "gone: No such file"),
        ({"task.toml": f'repository = ".."\n{MANIFEST}'}, "solvers would see its fix"),
        ({"task.toml": MANIFEST.replace("a - b", "a * b")}, "fix, edit 1: `old` occurs 0 times in calc.py"),
        ({"task.toml": MANIFEST.replace('file = "calc.py"', "")}, "fix, edit 1: `file` is missing"),
        ({"task.toml": MANIFEST.replace("calc.py", "clac.py")}, "has no clac.py"),
        ({"task.toml": MANIFEST.replace("test_new.py", "test_new.py::test_ad")}, "test_ad names no test"),
        ({"task.toml": MANIFEST.replace("test_new", "test_neu")}, "test_neu.py is in neither"),
        ({"hidden/tests/test_new.py": f"{HIDDEN}def ("}, "test_new.py, line 9"),
        ({"issue.md": " \n"}, r"issue\.md: is empty"),
        ({"issue.md": b"\ncaf\xe9"}, r"issue\.md, line 2: this is not UTF-8"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(tmp_path, changes, message):
    write_task(tmp_path / "add", changes)
    with pytest.raises(BadInput, match=message):
        list(read(tmp_path))


def test_a_folder_without_tasks_is_refused(tmp_path):
    with pytest.raises(BadInput, match="has no tasks"):
        list(read(tmp_path))
