"""Faults around a run. None may lose a finished result, become a verdict or leave a process behind."""

import subprocess
import sys
import uuid
from contextlib import suppress

import psutil
import pytest

from tests.project import wait_until


def running(marker):
    return [
        p for p in psutil.process_iter(["cmdline"]) if any(marker in part for part in p.info["cmdline"] or ())
    ]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_killed_controller_leaves_no_worker_or_sandbox_and_stops_spending(project, backend, workers):
    marker = f"600.{uuid.uuid4().int % 10**9}"
    hold = f"if case.id == 'c3' and not os.path.exists('go'): sandbox.run(['sleep', '{marker}'])"
    project.bench(
        cases=40,
        fixtures="sandbox",
        body=f"attempt = solver.solve(case)\n{hold}\nassert judge.exact(case, attempt)",
    )
    agent = project.agent(
        "print(case.id, file=open('calls', 'a'))\ntime.sleep(0.2)\nreturn 'a' + case.id[1:]"
    )
    process = project.start(agent, "-n", workers, out="out")
    wait_until(lambda: running(marker))
    wait_until(lambda: any('"a3"' in line for line in project.lines("out/journal.jsonl")))
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    calls = len(project.lines("calls"))
    wait_until(lambda: not any(map(alive, family)))
    process.communicate()
    assert len(project.lines("calls")) <= calls + 1
    project.write("go", "")
    run = project.pytest(agent, "--alice-resume", "--alice-concurrency=20", out=project.path / "out")
    assert (run.status, run.score()["solved"]) == (0, 40)
    assert project.lines("calls").count("c3") == 1


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_full_disk_stops_the_run_and_a_resume_finishes_it(project, require, workers):
    """The run's folder is a small file system of its own, which is copied out before it vanishes."""
    private = ["unshare", "--map-root-user", "--mount"]
    require(subprocess.run([*private, "true"]).returncode == 0, "user namespaces are not allowed")
    project.bench(cases=40)
    agent = project.agent("print(case.id, file=open('calls', 'a'))\nreturn 'a' + case.id[1:] + ' ' * 5000")
    script = 'mkdir disk && mount -t tmpfs -o size=100k tmpfs disk && "$@"; s=$?; cp -r disk out; exit $s'
    command = [sys.executable, "-m", "pytest", agent, "-n", workers, "--alice-out=disk"]
    full = project.pytester.run(*private, "sh", "-c", script, "sh", *command, timeout=120)
    assert full.ret == 6
    assert "could not finish" in full.stdout.str()
    assert "INTERNALERROR" not in full.stdout.str()
    assert 3 < len(project.lines("calls")) < 15
    assert not (project.path / "out" / "bundle.tar.zst").exists()
    run = project.pytest(agent, "--alice-resume", out=project.path / "out")
    assert (run.status, run.score()["solved"]) == (0, 40)
    assert len(project.lines("calls")) <= 40 + 2
