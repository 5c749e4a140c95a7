"""What a solver does to its workspace ends in a verdict, and what the machine lacks in an error."""

import subprocess

import pytest

from pytest_alicebench.swe import checkouts
from tests.repositories.sample import write_task
from tests.repositories.test_runs import run_own
from tests.swe import sample
from tests.swe.test_runs import run_lite

pytestmark = pytest.mark.usefixtures("backend")

FIX = "sed -i 's/a - b/b + a/' calc.py"


def row_after(folder, script):
    """The sample row, with a base commit that this script has changed."""
    row, _ = sample.make(folder)
    commit = "git -c user.name=Test -c user.email=test@example.invalid -c commit.gpgsign=0 commit -qm More"
    lines = [f"git checkout -q {row['base_commit']}", script, "git add .", commit]
    subprocess.run(["sh", "-ec", "\n".join(lines)], cwd=folder, check=True)
    return row | {"base_commit": "HEAD"}


def test_a_solver_that_fills_the_disk_is_unsolved(project):
    scripts = {"diff": f"{FIX}; yes > /tmp/filler", "tests": f"{FIX}; yes | tr y '\\0' | head -c 3M > filler"}
    for case in scripts:
        write_task(project.path / "tasks" / case, {"hidden/tests/data": bytes(2 << 20)})
    project.config("limits = { disk_mb = 4 }")
    run, traces = run_own(project, f"return sandbox.run({scripts!r}[case.id]).output")
    assert run.outcomes == dict.fromkeys(scripts, "unsolved"), run.output
    assert traces["diff"]["result"]["reason"].startswith("the workspace gave no diff")
    assert traces["tests"]["result"]["reason"].startswith("patch_apply: could not add files")


def test_a_disk_that_was_always_too_small_is_an_error(project, tmp_path):
    row = row_after(tmp_path / "calc", "head -c 3M /dev/zero > data")
    project.config("limits = { disk_mb = 4 }")
    run = run_lite(project, [row], project.agent(f"return sandbox.run({FIX!r}).output"), "--alice-price=0,0")
    assert run.outcomes == {"calc-1": "error"}, run.output
    assert "even an untouched workspace gives no diff" in run.output


def test_a_blank_diff_does_not_hide_the_workspace(project):
    write_task(project.path / "tasks" / "blank")
    agent = f"from pytest_alicebench.records import Attempt\nsandbox.run({FIX!r})\nreturn Attempt(diff='\\n')"
    assert run_own(project, agent)[0].outcomes == {"blank": "solved"}


def test_a_right_patch_is_solved_whatever_else_it_does_to_the_tree(project, tmp_path):
    row = row_after(tmp_path / "calc", "mkdir -p docs/old; touch NOTES docs/old/a")
    script = rf"""set -e; {FIX}; rm -r NOTES docs; mkdir NOTES; touch NOTES/a docs ./-T
        echo 'x = 1' > "$(printf 'odd\n\351.py')"; ln -s /dev/zero pyproject.toml"""
    agent = project.agent(f"assert sandbox.run({script!r}).exit_code == 0\nreturn ''")
    run = run_lite(project, [row], agent, "--alice-price=0,0")
    assert run.outcomes == {"calc-1": "solved"}, run.output


def test_an_enormous_file_from_a_small_patch_is_carried_small(fresh):
    source, target = fresh(), fresh()
    source.run("truncate -s 20M big")
    changes = checkouts.take(source, {"big": "M"}, without=())
    checkouts.put(target, changes)
    assert len(changes.archive) < 100_000
    assert target.read("big") == bytes(20 << 20)
