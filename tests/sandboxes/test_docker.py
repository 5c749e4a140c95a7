"""What is particular to Docker: images, grants, and containers that must not outlive their run."""

import json
import os
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.sandboxes import Environment, engine, leftovers
from pytest_alicebench.sandboxes.choice import choose
from tests.project import BENCHES, wait_until

pytestmark = pytest.mark.parametrize("backend", ["docker"], indirect=True)


def containers(docker, owner):
    return docker("ps", "-aq", "--filter", f"label={engine.OWNER_LABEL}={owner}").split()


def owner_of(pid):
    return f"{leftovers.owner().partition('-')[0]}-{pid}"


@pytest.fixture
def absent_image():
    """Its registry is a port of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}/absent"


def test_a_warning_from_the_docker_command_changes_nothing(sandbox, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("not JSON")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert sandbox.run("echo hi").output == "hi\n"
    assert sandbox.run("sleep 60", timeout=0.1).limit == "wall"


def test_a_built_image_keeps_its_files_user_and_variables(backend, opened, docker_engine, tmp_path):
    steps = "RUN mkdir /app && echo built >/app/note && chown -R daemon /app\nENV FLAVOUR=mint\nUSER daemon"
    (tmp_path / "Dockerfile").write_text(f'FROM {docker_engine.image}\n{steps}\nENTRYPOINT ["false"]\n')
    image = backend.build(tmp_path)
    environment = Environment(image=image, workdir="/app", writable_root=True)
    with closing(choose("auto").open(environment)) as sandbox:
        assert sandbox.run("whoami >>note; cat note; echo $FLAVOUR").output == "built\ndaemon\nmint\n"
    root = opened(image=image, workdir="/app", writable_root=True, user="root")
    assert root.run("touch /new; cat note; id -u").output == "built\n0\n"
    assert root.run("chown daemon /new").exit_code == 1
    described = choose("auto").describe(environment)
    assert (described["kind"], described["image"], described["user"]) == ("docker", image, "daemon")
    assert described["writable"] == ["/"]
    root.close()
    docker_engine("image", "rm", image)


def test_a_failed_build_says_why(backend, docker_engine, tmp_path):
    (tmp_path / "Dockerfile").write_text(f"FROM {docker_engine.image}\nRUN echo no-such-$((6*7)); exit 1\n")
    with pytest.raises(Fault, match="no-such-42"):
        backend.build(tmp_path)


def test_capabilities_and_cores_are_as_granted(opened, docker_engine):
    sandbox = opened(writable_root=True, capabilities=("CHOWN",), cpus=1)
    assert sandbox.run("touch /new && chown daemon /new").exit_code == 0
    assert docker_engine("inspect", "--format", "{{.HostConfig.NanoCpus}}", sandbox.name) == str(10**9)


HOARD = ["python", "-c", "b'x' * (1 << 28)"]


def test_a_kill_below_the_limit_is_the_machines_fault(opened, docker_engine):
    sandbox = opened(memory_mb=1024)
    docker_engine("update", "--memory=64m", "--memory-swap=64m", sandbox.name)
    with pytest.raises(Fault, match="the machine ran out of memory"):
        sandbox.run(HOARD)


def test_so_is_a_kill_under_bubblewrap_while_the_kernel_frees_memory(opened):
    """A container gives the kernel its reason to kill, which no test may give the whole machine."""
    with closing(choose("bwrap").open(Environment())) as light, ThreadPoolExecutor() as pool:
        light.run("mkfifo started go")
        victim = pool.submit(light.run, "echo >started; cat go; kill -KILL $$")
        light.run("cat started")
        assert opened(memory_mb=64).run(HOARD).limit == "memory"
        light.run("echo >go")
        with pytest.raises(Fault, match="the machine ran out of memory"):
            victim.result()


def test_a_granted_network_is_switched_on_a_live_container(backend, docker_engine, monkeypatch):
    network = f"test-{uuid.uuid4().hex}"
    monkeypatch.setenv("ALICEBENCH_DOCKER_NETWORK", network)
    docker_engine("network", "create", "--internal", network)
    granted = Environment(network=True)
    try:
        with closing(backend.open(granted)) as server, closing(backend.open(granted)) as client:
            server.run(
                "python -m http.server 8000 >/dev/null 2>&1 & until grep -q :1F40 /proc/net/tcp*; do :; done"
            )
            address = docker_engine(
                "inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", server.name
            )
            connect = ["python", "-c", f"import socket; socket.create_connection(({address!r}, 8000), 5)"]
            reached = []
            for on in (True, False, True):
                client.set_network(on)
                reached.append(client.run(connect).exit_code == 0)
    finally:
        docker_engine("network", "rm", network)
    assert reached == [True, False, True]
    assert backend.describe(granted)["network"] == "granted"


def test_a_pull_checks_the_disk_first_and_its_failure_is_a_fault(opened, absent_image, monkeypatch):
    heard = []
    monkeypatch.setattr(engine, "listeners", [heard.append])
    monkeypatch.setattr(engine, "ROOM_GB", 10**9)
    with pytest.raises(NotRun, match="GB free"):
        opened(image=absent_image)
    assert not heard
    monkeypatch.setattr(engine, "ROOM_GB", 0)
    with pytest.raises(Fault, match=f"could not pull {absent_image}"):
        opened(image=absent_image)
    assert heard == [f"pulling {absent_image}"]


def test_the_proxy_settings_of_docker_stay_outside(opened, monkeypatch, tmp_path):
    proxies = {"default": {"httpsProxy": "http://me:hunter2@127.0.0.1:1"}}
    (tmp_path / "config.json").write_text(json.dumps({"proxies": proxies}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert "hunter2" not in opened().run("env").output


def test_a_container_that_is_removed_under_a_command_is_a_fault(sandbox, docker_engine):
    docker_engine("rm", "--force", sandbox.name)
    with pytest.raises(Fault, match="gone: its container was killed"):
        sandbox.run("true")


def test_auto_falls_back_to_docker_where_bubblewrap_cannot_run(backend, tmp_path):
    (tmp_path / "docker").symlink_to(backend.engine.program)
    source = "from pytest_alicebench.sandboxes.choice import choose; print(choose().kind)"
    env = {**os.environ, "PATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", source], env=env) == b"docker\n"
    env["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
    done = subprocess.run([sys.executable, "-c", source], env=env, capture_output=True, text=True)
    assert "apt install bubblewrap" in done.stderr
    assert "DOCKER_HOST" in done.stderr


def test_the_function_judge_works_without_nested_namespaces(backend, project):
    row = {
        "task_id": "one",
        "prompt": "def f():\n",
        "entry_point": "f",
        "canonical_solution": "    return 1\n",
    }
    project.jsonl("rows.jsonl", [row | {"test": "def check(f):\n    assert f() == 1\n"}])
    project.jsonl("replies.jsonl", ({"task_id": "one", "completion": f"    return {n}\n"} for n in (1, 2)))
    options = ["--alice-data=humaneval=rows.jsonl", "--alice-solver=replay:replies.jsonl"]
    run = project.pytest(BENCHES / "code/test_humaneval.py", *options, "--alice-sandbox=docker")
    assert [result["outcome"] for result in run.results] == ["solved", "unsolved"], run.output
    assert {sandbox["kind"] for sandbox in run.report["sandboxes"]} == {"docker"}


def test_a_sweep_removes_only_what_dead_processes_of_this_machine_left(backend, docker_engine):
    with subprocess.Popen(["true"]) as dead:
        dead.wait()
    owners = [owner_of(dead.pid), owner_of(os.getppid()), f"elsewhere-{dead.pid}"]
    made = [
        docker_engine("create", f"--label={engine.OWNER_LABEL}={owner}", docker_engine.image, "true")
        for owner in owners
    ]
    backend.engine.sweep()
    # Another test's sweep may be halfway through the same removal.
    wait_until(lambda: made[0] not in docker_engine("ps", "-aq", "--no-trunc"))
    assert docker_engine("rm", *made[1:]).split() == made[1:]


def test_a_killed_worker_loses_its_container_and_another_run_keeps_its_own(sandbox, project, docker_engine):
    (project.path / "one.jsonl").write_text('{"id": "a", "prompt": "p", "answer": "p"}\n')
    (project.path / "test_crash.py").write_text("""
import os, pathlib, pytest

@pytest.mark.bench("one.jsonl", axis="code")
def test_crash(case, solver, sandbox):
    sandbox.run("true")
    with open("held", "a") as file:
        print(os.getpid(), sandbox.run("echo $HOME").output, file=file, end="")
    os.kill(os.getpid(), 9)
""")
    project.pytest("test_crash.py", "-n", "1", "--max-worker-restart=0", "--alice-sandbox=docker")
    pid, home = (project.path / "held").read_text().split()[:2]
    assert home == "/home/sandbox"
    wait_until(lambda: not containers(docker_engine, owner_of(pid)))
    assert len(containers(docker_engine, leftovers.owner())) == 1
    assert sandbox.run("echo alive").output == "alive\n"
