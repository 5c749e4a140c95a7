"""What is particular to bubblewrap: the host's Python, the host's folders and the host's user."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from pytest_alicebench import sandboxes
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.sandboxes import Environment
from pytest_alicebench.sandboxes.choice import choose

pytestmark = pytest.mark.parametrize("backend", ["bwrap"], indirect=True)
CHOOSE = "from pytest_alicebench.sandboxes import *; from pytest_alicebench.sandboxes.choice import choose; "


def last_line(*argv, **options):
    return subprocess.run(argv, capture_output=True, text=True, **options).stderr.splitlines()[-1]


def test_python_has_the_named_packages_and_no_others(opened):
    sandbox = opened(packages=("pytest",))
    sandbox.write(
        "test_inside.py",
        f"""
import importlib.util, os, shutil, sys
def test_inside():
    assert sys.version == {sys.version!r}
    assert shutil.which("python") and shutil.which("python3") and shutil.which("pytest")
    for name in ("pytest_alicebench", "alicebench_suite", "xdist", "pydantic", "pip"):
        assert not importlib.util.find_spec(name)
    base = {sysconfig.get_path("purelib", vars={"base": sys.base_prefix})!r}
    assert not os.path.exists(base) or not os.listdir(base)
""",
    )
    done = sandbox.run("python -m pytest && pytest --version")
    assert done.exit_code == 0, done.output
    assert "plugins:" not in done.output


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"packages": ("no-such-package",)}, NotRun, "pip install no-such-package"),
        ({"packages": ("pytest_alicebench",)}, BadInput, "hidden tests"),
        ({"image": "debian"}, NotRun, "--alice-sandbox=docker"),
        ({"user": "root"}, NotRun, "--alice-sandbox=docker"),
        ({"workdir": "relative"}, BadInput, "absolute path"),
        ({"mounts": {"/data": Path("/no/such/folder")}}, BadInput, "does not exist"),
    ],
)
def test_an_impossible_environment_is_refused_by_name(opened, fields, error, message):
    with pytest.raises(error, match=message):
        opened(**fields)


@pytest.mark.parametrize("role", ["checkout", "home", "keys", "concealed"])
def test_private_folders_are_covered_even_under_usr(opened, monkeypatch, tmp_path, request, role):
    folder = next(path for path in sorted(Path("/usr/share").glob("*/")) if any(path.iterdir()))
    assert opened().run(["ls", "-A", str(folder)]).output
    if role == "checkout":
        monkeypatch.chdir(folder)
    elif role == "home":
        monkeypatch.setenv("HOME", str(folder))
    elif role == "keys":
        (tmp_path / "keys").symlink_to(folder)
        monkeypatch.setenv("ALICEBENCH_HOME", str(tmp_path))
    else:
        sandboxes.concealed.append(folder)
        request.addfinalizer(sandboxes.concealed.pop)
    assert opened().run(f"touch {folder}/a 2>/dev/null; ls -A {folder}").output == ""


def test_only_the_interpreter_is_left_of_the_home_folder(sandbox):
    found = sandbox.run(
        f"find {Path.home()} -path {Path(sys.base_prefix).resolve()} -prune -o -type f -print"
    )
    assert [line for line in found.output.splitlines() if not line.startswith("find:")] == []


def test_files_that_only_root_may_read_stay_closed(opened, tmp_path):
    if os.geteuid():
        pytest.skip("only root can make such a file")
    with pytest.raises(BadInput, match="chmod"):
        opened(mounts={"/data": tmp_path})
    tmp_path.chmod(0o755)
    (tmp_path / "secret").touch(0o640)
    with pytest.raises(OSError, match="Permission denied"):
        opened(mounts={"/data": tmp_path}).read("/data/secret")


def test_a_granted_network_is_the_hosts_and_cannot_be_cut(backend, opened):
    sandbox = opened(network=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()}, 2)"
        assert sandbox.run(["python", "-c", connect]).exit_code == 0
    assert backend.describe(sandbox.environment)["network"] == "granted"
    with pytest.raises(NotRun, match="only Docker"):
        sandbox.set_network(False)


def test_commands_get_the_number_of_cores_asked_for(opened):
    count = ["python", "-c", "import os; print(len(os.sched_getaffinity(0)))"]
    assert opened(cpus=1).run(count).output == "1\n"
    assert opened().run(count).output == f"{len(os.sched_getaffinity(0))}\n"


def test_only_a_launched_command_may_mount(backend, sandbox):
    nested = ["unshare", "-Urpfm", "--mount-proc", "sh", "-c", "mount -t tmpfs none /tmp && echo $$"]
    assert backend.launch(Environment(), nested).communicate(timeout=120) == (b"1\n", b"")
    assert sandbox.run(nested).exit_code != 0
    assert "OSError" in sandbox.run(["python", "-c", "import os; os.memfd_create('uncounted')"]).output


def test_a_launched_command_is_held_to_the_limits(backend):
    environment = Environment(limits=sandboxes.Limits(memory_mb=64, processes=8))
    shared = "import mmap, time; m = mmap.mmap(-1, 128 << 20); m[::4096] = bytes(32768); time.sleep(60)"
    with backend.launch(environment, ["python", "-c", shared]) as process:
        assert process.wait() == 137
    forks = backend.launch(environment, ["sh", "-c", "for n in $(seq 30); do sleep 60 & done"])
    assert b"fork" in forks.communicate(timeout=120)[1]


@pytest.mark.parametrize(
    "hoard",
    [
        "for n in range(40_000): open(str(n), 'w').close()",
        "for _ in range(10): at = c.shmat(c.shmget(0, 4 << 20, 0o600), 0, 0); memset(at, 1, 4 << 20); "
        "c.shmdt(c_void_p(at))",
    ],
    ids=["empty files", "detached segments"],
)
def test_memory_that_no_process_holds_is_counted(opened, hoard):
    source = f"from ctypes import *; c = CDLL(None); c.shmat.restype = c_void_p\n{hoard}\nc.sleep(60)"
    assert opened(memory_mb=32).run(["python", "-c", source]).limit == "memory"


def test_a_limit_that_the_host_refuses_is_a_fault(backend):
    source = "b = choose(); import resource; resource.setrlimit(resource.RLIMIT_CPU, (60, 60)); "
    line = last_line(sys.executable, "-c", f"{CHOOSE}{source}b.open(Environment())")
    assert "Fault: the sandbox needs RLIMIT_CPU" in line


def test_a_missing_bubblewrap_names_the_fix(backend):
    line = last_line(sys.executable, "-c", f"{CHOOSE}choose()", env={"PATH": "/nowhere"})
    assert "NotRun" in line
    assert "apt install bubblewrap" in line


def test_banned_namespaces_name_the_fix(backend):
    banned = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    line = last_line(*banned, sys.executable, "-c", f"{CHOOSE}choose('bwrap')")
    assert "NotRun" in line
    assert "sysctl" in line


def test_an_unknown_kind_lists_the_known_ones(backend):
    with pytest.raises(BadInput, match="bwrap"):
        choose("chroot")


def test_the_contract_also_holds_for_an_ordinary_user(backend, require):
    if os.geteuid():
        pytest.skip("every other test already ran as an ordinary user")
    require(shutil.which("setpriv"), "setpriv is not installed")
    root = Path(__file__).parents[2]
    needed = sorted({Path(sys.base_prefix).resolve(), Path(sys.prefix), root})
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    argv = ["bwrap", "--dev-bind", "/", "/", "--perms", "1777", "--tmpfs", "/tmp", "--chdir", root]
    argv += [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    argv += [word for path in needed for word in ("--dir", path, "--ro-bind", path, path)]
    argv += ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups", "--inh-caps=-all"]
    argv += [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/sandboxes"]
    argv += ["-k", "bwrap and not (fix or refuse or covered or impossible)"]
    env = {"PATH": os.environ["PATH"], "HOME": "/tmp/home", "USER": "ordinary", "CI": "1"}
    done = subprocess.run(argv, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
