"""Workers on other hosts: each is a real sshd on loopback, with its own copy of the project."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.project import Run
from tests.waiting import lines, wait_until

CONFIG = """
solver = "alice"
solvers.alice = { kind = "python", function = "agent:solve", price = [0, 100], max_tokens = 100 }
"""
AGENT = """
print(case.id, file=open('calls', 'a'))
# The file `quota` says how many calls this host may answer for now.
wait_until(lambda: not lines('quota') or len(lines('calls')) <= int(lines('quota')[0]))
return Attempt(text='a' + case.id[1:], usage=Usage(output_tokens=100))
"""
BODY = """
from pytest_alicebench.fixtures import current
attempt = solver.solve(case)
current().attach("where.txt", f"{case.id} {os.getcwd()}".encode())
assert judge.exact(case, attempt)
"""


class Host:
    def __init__(self, folder, keys, project):
        self.folder = folder
        shutil.copytree(project.path, folder / "project")
        # While this is bound, the port is given to nobody but sshd, which asks for it by number.
        self.reserved = socket.socket()
        self.reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reserved.bind(("127.0.0.1", 0))
        port = self.reserved.getsockname()[1]
        server = f"ListenAddress=127.0.0.1:{port} HostKey={keys}/host AuthorizedKeysFile={keys}/user.pub"
        server += " StrictModes=no PidFile=none PasswordAuthentication=no"
        command = [shutil.which("sshd", path="/usr/sbin"), "-D", "-e", "-f", os.devnull]
        self.server = psutil.Popen([*command, *(f"-o{o}" for o in server.split())], stderr=subprocess.DEVNULL)
        wait_until(lambda: any(one.status == psutil.CONN_LISTEN for one in self.server.net_connections()))
        client = f"-F {keys}/config -p {port} 127.0.0.1"
        self.spec = f"--tx=ssh={client}//python={sys.executable}//chdir={folder}/project"
        self.spec += f"//env:ALICEBENCH_HOME={folder}/home"

    @property
    def calls(self):
        return lines(self.folder / "project" / "calls")

    def allow(self, calls):
        """Any further call hangs until it is allowed too."""
        (self.folder / "quota").write_text(str(calls))
        (self.folder / "quota").replace(self.folder / "project" / "quota")

    def lose(self):
        with suppress(psutil.Error):
            for process in [self.server, *self.server.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
        self.server.wait()


@pytest.fixture
def hosts(project, tmp_path_factory, require):
    require(shutil.which("sshd", path="/usr/sbin"), "install openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    keys = tmp_path_factory.mktemp("keys")
    for name in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    (keys / "known").write_text(f"test-host {(keys / 'host.pub').read_text()}")
    (keys / "config").write_text(
        f"IdentityFile {keys}/user\nIdentitiesOnly yes\nUserKnownHostsFile {keys}/known\n"
        "HostKeyAlias test-host\nBatchMode yes"
    )
    project.config(CONFIG)
    project.bench(cases=40, body=BODY)
    project.agent(AGENT)
    started = [Host(tmp_path_factory.mktemp("host"), keys, project) for _ in range(2)]
    yield started
    for host in started:
        host.lose()
        host.reserved.close()


def start(project, hosts, *arguments):
    return project.start("--dist=load", *(host.spec for host in hosts), *arguments, out="out")


def finished(project, process):
    output = process.communicate(timeout=180)[0]
    return Run(process.returncode, output, project.path / "out")


def test_artifacts_come_back_the_budget_holds_and_the_key_stays(project, hosts):
    for host in hosts:
        host.allow(1)
    process = start(project, hosts, "--alice-budget=0.2")
    wait_until(lambda: all(host.calls for host in hosts))
    for host in hosts:
        host.allow(40)
    run = finished(project, process)
    assert (run.score()["solved"], run.score()["not_run"]) == (20, 20)
    assert sum(len(host.calls) for host in hosts) == 20
    assert project.lines("calls") == []
    places = {content.split()[1].decode() for name, content in run.members().items() if name.endswith(".txt")}
    assert places == {f"{host.folder}/project" for host in hosts}
    assert project.alicebench("verify", str(run.bundle)).status == 0
    assert not any((host.folder / name).exists() for host in hosts for name in ("home", "project/out"))


def test_only_the_controller_needs_the_baseline_and_its_key(project, hosts):
    before = project.pytest("-k", "c1")
    run = finished(project, start(project, hosts, "-k", "c1", f"--alice-baseline={before.folder.name}"))
    assert (run.status, run.report["gate"]["status"]) == (0, "passed"), run.output


def test_a_host_is_lost_midway(project, hosts):
    for host in hosts:
        host.allow(2)
    process = start(project, hosts)
    wait_until(lambda: len(hosts[0].calls) == 3)
    hosts[0].lose()
    hosts[1].allow(40)
    run = finished(project, process)
    assert (run.status, run.score()["solved"]) == (0, 40), run.output
    assert sum(len(host.calls) for host in hosts) == 41
    events = [json.loads(line) for line in project.lines("out/journal.jsonl")]
    assert sum(event["event"] == "result" for event in events) == 40
