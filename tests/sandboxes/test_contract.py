"""What every backend must do. Each greedy command has its own bound, in case a limit fails."""

import errno
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pytest_alicebench import folders
from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.sandboxes import Completed, Environment, Limits


def python(source):
    return ["python", "-c", source]


def test_a_command_gets_its_input_and_reports_one_ordered_stream(opened):
    sandbox = opened(workdir="/app", env={"A": "task", "B": "task"})
    line = 'cat; echo err >/dev/stderr; echo "$PWD $A $B"; exit 3'
    assert sandbox.run(line, stdin="é\n", env={"B": "call"}) == Completed(
        exit_code=3, output="é\nerr\n/app task call\n"
    )
    assert sandbox.run(["echo", "$A; *"]).output == "$A; *\n"
    assert sandbox.run("kill -TERM $$").exit_code == 143
    assert sandbox.run("yes | head -n 1").output == "y\n"


def test_a_command_that_cannot_start_says_why(sandbox):
    missing = sandbox.run(["no-such-program"])
    assert missing.exit_code == 127
    assert "no-such-program" in missing.output
    assert "null byte" in sandbox.run("echo \0").output


def test_large_input_neither_blocks_nor_has_to_be_read(sandbox):
    assert sandbox.run("cat", stdin="x" * 900_000).output == "x" * 900_000
    assert sandbox.run("true", stdin=bytes(5_000_000)).exit_code == 0


def test_files_and_services_last_between_commands(sandbox, sleeper):
    sandbox.run("mkfifo ask reply; (read word <ask; seq 100000; echo got $word >reply) &")
    assert sandbox.run("echo ping >ask; cat reply").output == "got ping\n"
    sandbox.run(f"{sleeper.command} & echo $! >pid")
    assert sleeper.reaches(1)
    assert sandbox.run("kill $(cat pid)").exit_code == 0
    assert sleeper.reaches(0)


def test_sandboxes_share_nothing(opened):
    opened().run("touch a /tmp/a ~/a /dev/shm/a")
    assert opened().run("find . /tmp ~ /dev/shm -type f").output == ""


def test_a_stopped_command_returns_the_output_so_far_and_leaves_no_descendant(sandbox, sleeper):
    sandbox.run("sleep 300 & echo $! >service")
    stubborn = f"trap '' TERM; {sleeper.command}"
    detached = f"(setsid env -i {sleeper.command} >/dev/null 2>&1 &)"
    relabelled = f"prlimit --locks=5 setsid -f {sleeper.command}"
    with ThreadPoolExecutor() as pool:
        line = f"echo hi; ({stubborn}) & {detached}; {relabelled}; while :; do sleep 1; done"
        running = pool.submit(sandbox.run, line)
        assert sleeper.reaches(3)
        sandbox.interrupt()
    assert (running.result().output, running.result().limit) == ("hi\n", "wall")
    assert sleeper.reaches(0)
    assert sandbox.run("grep State /proc/$(cat service)/status").output.split()[1] in "SRD"


def test_a_timeout_spares_a_command_running_beside_it(sandbox):
    sandbox.run("mkfifo go")
    with ThreadPoolExecutor() as pool:
        beside = pool.submit(sandbox.run, "cat go")
        assert sandbox.run("sleep 30", timeout=0.1).limit == "wall"
        sandbox.run("echo on >go")
    assert beside.result() == Completed(exit_code=0, output="on\n")


def test_an_interrupt_stops_what_is_running_and_nothing_later(sandbox, sleeper):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sandbox.run, f"echo hi; {sleeper.command}")
        assert sleeper.reaches(1)
        sandbox.interrupt()
        assert (running.result(60).output, running.result().limit) == ("hi\n", "wall")
    assert sandbox.run("sleep 0.3").exit_code == 0


def test_no_timeout_outlasts_the_wall_limit(opened):
    assert opened(wall_s=0.1).run("sleep 30", timeout=60).limit == "wall"


def test_the_cpu_limit_counts_work_and_not_waiting(opened):
    sandbox = opened(cpu_s=0.3)
    suspended = "(while sleep 0.6; do kill -CONT $$ || exit; done) >/dev/null 2>&1 & kill -STOP $$; echo done"
    assert sandbox.run(suspended) == Completed(exit_code=0, output="done\n")
    assert sandbox.run("while :; do :; done").limit == "cpu"
    assert sandbox.run("while :; do timeout 0.05 sh -c 'while :; do :; done'; done").limit == "cpu"


def test_the_memory_limit_ignores_the_parent_and_stops_a_large_allocation(opened):
    parent = bytearray(300 << 20)
    sandbox = opened(memory_mb=256)
    assert sandbox.run(python("print(1)")).output == "1\n"
    assert sandbox.run(python("b'x' * (1 << 30)")).exit_code != 0
    del parent


def test_the_memory_limit_holds_for_all_processes_together(opened):
    sandbox = opened(memory_mb=64)
    hold = "import os, time; {}; os.fork(); os.fork(); {}; time.sleep({})"
    assert sandbox.run(python(hold.format("pass", "a = b'x' * (30 << 20)", 30))).limit == "memory"
    assert sandbox.run(python(hold.format("a = b'x' * (30 << 20)", "pass", 0.3))).exit_code == 0


def test_the_process_limit_holds_and_a_full_sandbox_is_no_fault(backend, opened):
    sandbox = opened(processes=16)
    forks = """
import os, time
for count in range(100):
    try:
        if not os.fork():
            time.sleep(30)
            os._exit(0)
    except BlockingIOError:
        break
print(count)
"""
    assert 10 < int(sandbox.run(python(forks)).output) < 16
    # Docker needs several processes to start one.
    assert sandbox.run(["echo", "here"]).output == "here\n" or backend.kind == "docker"
    assert opened(processes=16).run("echo other | cat").output == "other\n"


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm", "~", "/logs"])
def test_the_disk_limit_holds_for_many_files(opened, folder):
    sandbox = opened(disk_mb=2, writable=("/logs",))
    filled = sandbox.run(f"cd {folder}; for n in $(seq 8); do head -c 1000000 /dev/zero >$n; done")
    assert "No space left" in filled.output
    assert 2_000_000 <= int(sandbox.run(f"cat {folder}/* | wc -c").output) <= 2 << 20


def test_capped_output_keeps_its_head_and_its_verdict(sandbox):
    done = sandbox.run("echo start; yes | head -c 5000000; echo PASSED")
    assert done.truncated
    assert done.output.startswith("start\n")
    assert done.output.endswith("PASSED\n")
    assert len(done.output) < 1_000_100


def test_endless_output_still_times_out(opened):
    done = opened(output_bytes=100).run("yes", timeout=0.2)
    assert (done.limit, len(done.output) < 200) == ("wall", True)


def test_invalid_bytes_and_split_characters_lose_nothing_else(sandbox):
    assert sandbox.run(r"printf 'a\377\303'; sleep 0.05; printf '\251z'").output == "a\ufffdéz"


def test_there_is_no_network_but_its_own_loopback(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        socket.create_connection(address).close()
        connect = f"socket.create_connection({address}, 2)"
        assert "ConnectionRefusedError" in sandbox.run(python(f"import socket; {connect}")).output
        own = f"import socket; s = socket.create_server({address}); {connect}; print(socket.if_nameindex())"
        assert "'lo'" in sandbox.run(python(own)).output
    assert len(sandbox.run("cat /proc/net/route").output.splitlines()) <= 1


def test_there_are_no_capabilities_and_the_root_is_read_only(sandbox):
    status = dict(line.split(":", 1) for line in sandbox.run("cat /proc/self/status").output.splitlines())
    assert {int(value, 16) for name, value in status.items() if name.startswith("Cap")} == {0}
    assert int(status["NoNewPrivs"]) == 1
    refusals = sandbox.run("touch /a /usr/a /etc/a /dev/a").output
    assert refusals.count("Read-only file system") >= 3
    assert refusals.count("cannot touch") == 4


def test_nothing_private_is_visible(opened, monkeypatch, home):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    sandbox = opened(packages=("pytest",))
    assert "hunter2" not in sandbox.run("env; cat /proc/*/environ /proc/*/cmdline").output
    for path in (__file__, folders.shipped("fixtures"), home, pytest.__file__):
        assert sandbox.run(["test", "-e", str(path)]).exit_code == 1, path
    assert sandbox.run("test -r /etc/shadow").exit_code == 1


def test_one_host_socket_can_be_given_and_is_attested(backend, opened, tmp_path):
    path = tmp_path / "gate"
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        path.chmod(0o666)
        listener.settimeout(10)
        sandbox = opened(sockets={"/run/gate.sock": path})
        call = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('/run/gate.sock'); s.send(b'hi')"
        assert sandbox.run(python(call)).exit_code == 0
        with listener.accept()[0] as connection:
            assert connection.recv(2) == b"hi"
    described = backend.describe(sandbox.environment)
    assert (described["sockets"], described["network"]) == (["/run/gate.sock"], "none")


def test_the_network_cannot_be_switched_on_without_the_grant(sandbox):
    sandbox.set_network(False)
    with pytest.raises(NotRun, match="not granted"):
        sandbox.set_network(True)


def test_named_packages_and_their_commands_work(opened):
    assert opened(packages=("pytest",)).run("pytest --version").output == f"pytest {pytest.__version__}\n"


def test_mounts_are_read_only(opened, tmp_path):
    (tmp_path / "given.txt").write_text("given")
    tmp_path.chmod(0o777)
    sandbox = opened(mounts={"/data": tmp_path})
    assert sandbox.read("/data/given.txt") == b"given"
    with pytest.raises(OSError, match="Read-only"):
        sandbox.write("/data/new", "x")


def test_files_go_in_and_out_unchanged(sandbox):
    data = os.urandom(3_000_000)
    for name in ("-n", "deep/er/a b;$(x)'é\n", "/tmp/absolute"):
        sandbox.write(name, data)
        assert sandbox.read(name) == data
    sandbox.write("empty", "")
    assert sandbox.read("empty") == b""


def test_an_upload_keeps_modes_and_links_and_is_editable(sandbox, tmp_path):
    (tmp_path / "src/empty").mkdir(parents=True)
    (tmp_path / ".run").write_text("#!/bin/sh\necho ran")
    (tmp_path / ".run").chmod(0o500)
    (tmp_path / "link").symlink_to(__file__)
    sandbox.upload(tmp_path, "repo")
    assert sandbox.run("cd repo && ./.run && echo >>.run && ls src").output == "ran\nempty\n"
    with pytest.raises(FileNotFoundError):
        sandbox.read("repo/link")


def test_odd_files_neither_reach_the_host_nor_hang_it(sandbox, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("host")
    sandbox.run(f"ln -s {secret} link; ln -s /dev/zero zero; mkfifo fifo; mkdir folder")
    numbers = {"missing": errno.ENOENT, "link": errno.ENOENT, "folder": errno.EISDIR}
    for name, number in {**numbers, "zero": errno.EINVAL, "fifo": errno.EINVAL}.items():
        with pytest.raises(OSError, match=os.strerror(number)):
            sandbox.read(name)
    for name in ("link", "fifo"):
        with pytest.raises(OSError, match=name):
            sandbox.write(name, "sandbox")
    assert secret.read_text() == "host"


def test_a_command_cannot_forge_its_result_or_stop_the_next(sandbox):
    meddle = """
for signal in INT TERM STOP KILL; do kill -$signal 1; done
for fd in /proc/1/fd/0 /proc/1/fd/1 $(seq -f /proc/1/fd/%g 3 40); do echo '0 ' >$fd && echo REACHED; done
for fd in 3 4 5 6 7 8 9; do (echo '0 ' >&$fd) && echo REACHED; done
(exec 3</proc/1/mem) && echo REACHED
prlimit --pid 1 --nofile=0 && echo REACHED
chmod 0 . /tmp; kill -KILL -1; exit 7
"""
    done = sandbox.run(meddle)
    assert done.exit_code == 7
    assert "REACHED" not in done.output
    assert sandbox.run("echo fine") == Completed(exit_code=0, output="fine\n")


def test_closing_from_another_thread_ends_everything(sandbox, sleeper):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sandbox.run, f"{sleeper.command} & {sleeper.command}")
        assert sleeper.reaches(2)
        sandbox.close()
    assert sleeper.count() == 0
    assert isinstance(running.exception(), Fault)
    with pytest.raises(Fault, match="closed"):
        sandbox.run("true")


def test_a_sandbox_outlives_the_thread_that_made_it(backend, opened):
    with ThreadPoolExecutor(1) as pool:
        sandbox = pool.submit(opened).result()
        process = pool.submit(backend.launch, Environment(), ["cat"]).result()
    assert sandbox.run("sleep 0.05").exit_code == 0
    assert process.communicate(b"alive") == (b"alive", b"")


def test_sandboxes_die_with_their_process(backend, sleeper):
    source = f"""
from pytest_alicebench.sandboxes import Environment, choice
backend = choice.choose({backend.kind!r})
launched = backend.launch(Environment(), {sleeper.command.split()})
backend.open(Environment()).run({sleeper.command!r})
"""
    with subprocess.Popen([sys.executable, "-c", source]) as parent:
        started = sleeper.reaches(2)
        parent.kill()
    assert started
    assert sleeper.reaches(0)


def test_a_launched_command_has_pipes_and_takes_its_sandbox_with_it(backend, sleeper):
    line = f"{sleeper.command} & cat; echo $A >/dev/stderr; exit 5"
    process = backend.launch(Environment(env={"A": "err"}), ["sh", "-c", line])
    assert process.communicate(b"in", timeout=120) == (b"in", b"err\n")
    assert (process.returncode, sleeper.count()) == (5, 0)


def test_killing_a_launched_command_ends_its_sandbox(backend, sleeper):
    with backend.launch(Environment(), ["sh", "-c", f"setsid {sleeper.command} & wait"]) as process:
        assert sleeper.reaches(1)
        process.kill()
        assert sleeper.reaches(0)


def test_no_file_descriptor_leaks(opened):
    before = len(list(Path("/proc/self/fd").iterdir()))
    sandbox = opened()
    sandbox.run("sleep 30 &")
    sandbox.close()
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_the_description_attests_limits_network_and_paths(backend, tmp_path):
    tmp_path.chmod(0o755)
    environment = Environment(mounts={"/data": tmp_path}, limits=Limits(cpus=1))
    described = backend.describe(environment)
    assert (described["kind"], described["network"]) == (backend.kind, "none")
    assert described["limits"] == environment.limits.model_dump()
    assert "/data" in described["visible"]
    assert backend.describe(Environment())["limits"]["cpus"] >= 1
