"""The bubblewrap sandbox: namespaces around the host's own system folders, with a supervisor inside."""

import marshal
import math
import os
import random
import resource
import shutil
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.records import Data
from pytest_alicebench.sandboxes import Backend, Environment, Limits, Sandbox, packages, view
from pytest_alicebench.sandboxes.shell import KILLED, STARVED, SYSTEM_PATH, Ending, ShellSandbox
from pytest_alicebench.sandboxes.spawn import GRACE_S, finish, share, spawn
from pytest_alicebench.sandboxes.streams import Capture, exchange
from pytest_alicebench.sandboxes.supervisor import FIRST_LABEL, RLIMIT_LOCKS

VARIABLES = {"PATH": f"{packages.VENV}/bin:{SYSTEM_PATH}", **view.VARIABLES}
ENABLE_NAMESPACES = (
    "allow user namespaces: on Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; "
    "elsewhere, `sudo sysctl user.max_user_namespaces=15000`; in Docker, `--security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
)
USE_OTHER_PYTHON = (
    "use a Python that every user may read and that has its libraries in its own folder or /usr"
)


def backend() -> Backend:
    if not (program := shutil.which("bwrap")):
        raise NotRun("bubblewrap is not installed; run `sudo apt install bubblewrap`, or your system's equal")
    found = Bubblewrap(program)
    try:
        with closing(found.open(Environment())) as sandbox:
            trial = sandbox.run(["python", "-Sc", "import zlib"])
    except Fault as error:
        remedy = ENABLE_NAMESPACES if "bwrap:" in str(error) else USE_OTHER_PYTHON
        remedy = "install bubblewrap 0.8 or later" if "Unknown option" in str(error) else remedy
        raise NotRun(f"{error}; {remedy}") from error
    if trial.exit_code:
        raise NotRun(f"Python fails in the sandbox: {trial.output.strip()[-200:]!r}; {USE_OTHER_PYTHON}")
    return found


class Bubblewrap:
    kind = "bwrap"

    def __init__(self, program: str) -> None:
        self.program = program

    def open(self, environment: Environment) -> Sandbox:
        return LiveSandbox(environment, *self._start(environment, may_mount=False))

    def launch(self, environment: Environment, command: Sequence[str]) -> subprocess.Popen[bytes]:
        request = _request(command, environment.env, environment.limits, math.inf)
        process, control = self._start(environment, may_mount=True)
        try:
            with control:
                _submit(control, b"launch", request, []).close()
        except OSError as error:
            raise Fault(f"the sandbox ended at once: {finish(process) or error}") from error
        return process

    def build(self, folder: Path, *, network: bool = False, timeout: float = 600) -> str:
        raise NotRun(f"bubblewrap cannot build {folder / 'Dockerfile'}; use --alice-sandbox=docker")

    def describe(self, environment: Environment) -> Data:
        shown = [path for path, entry in view.layout(environment).items() if entry.kind == "host"]
        return view.describe(environment, len(_cores(environment.limits))) | {
            "kind": self.kind,
            "visible": [str(path) for path in shown if packages.VENV not in path.parents],
            "writable": view.writable(environment),
            "image": None,
        }

    def _start(
        self, environment: Environment, *, may_mount: bool
    ) -> tuple[subprocess.Popen[bytes], socket.socket]:
        if environment.needs_container:
            wanted = f"the image {environment.image}" if environment.image else "as another user or on a copy"
            raise NotRun(f"bubblewrap cannot run {wanted}; use --alice-sandbox=docker")
        _rlimits(environment.limits)  # A limit that the host refuses is a fault before any command runs.
        with ExitStack() as on_failure:
            try:
                control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                on_failure.enter_context(control)
                with theirs:
                    process = spawn(self.program, environment, theirs.fileno(), may_mount=may_mount)
            except OSError as error:
                raise Fault(f"bubblewrap could not start: {error}") from error
            on_failure.callback(finish, process)
            control.settimeout(GRACE_S)
            with suppress(OSError):
                if control.recv(16) == b"ready":
                    on_failure.pop_all()
                    return process, control
            control.close()
            raise Fault(f"bubblewrap could not start: {finish(process)}")


class LiveSandbox(ShellSandbox):
    def __init__(self, environment: Environment, process: subprocess.Popen[bytes], control: socket.socket):
        super().__init__(environment)
        self._process, self._control = process, control
        self._lock = threading.Lock()
        self._last_words: str | None = None

    def execute(
        self, argv: Sequence[str], stdin: bytes, timeout: float, env: Mapping[str, str], capture: Capture
    ) -> Ending:
        request = _request(argv, env, self.environment.limits, timeout)
        kills = _memory_kills()
        try:
            with ExitStack() as stack:
                (their_input, feed), (output, their_output) = os.pipe(), os.pipe()
                stack.callback(os.close, output)
                feeder = stack.enter_context(os.fdopen(feed, "wb", buffering=0))
                with self._lock, os.fdopen(their_input, "rb"), os.fdopen(their_output, "wb"):
                    share(feed, output)
                    streams = [their_input, their_output, their_output]
                    channel = stack.enter_context(_submit(self._control, b"run", request, streams))
                exchange(stdin, feeder, output, channel.fileno(), capture, timeout + GRACE_S)
                answer = channel.recv(64).decode()
                with self._lock:
                    socket.send_fds(self._control, [b"drain"], [output])
        except OSError as error:
            self.close()
            raise Fault(f"the sandbox is gone: {self._last_words or 'it was closed'} ({error!r})") from error
        if not answer:
            self.close()
            raise Fault(f"the sandbox ended during a command: {self._last_words or 'it was closed'}")
        limit: Any
        exit_code, _, limit = answer.partition(" ")
        if int(exit_code) == KILLED and not limit and _memory_kills() > kills:
            raise Fault(STARVED)
        return Ending(int(exit_code), limit or None)

    def interrupt(self) -> None:
        with self._lock, suppress(OSError):
            self._control.send(b"interrupt")

    def close(self) -> None:
        with self._lock:
            if self._last_words is None:
                with self._control, suppress(OSError):
                    self._control.shutdown(socket.SHUT_RDWR)
                self._last_words = finish(self._process)


def _memory_kills() -> int:
    """How many processes the kernel has killed for memory. It knows nothing of our limit."""
    with suppress(OSError):  # Some container runtimes hide the file.
        return int(Path("/proc/vmstat").read_bytes().partition(b"oom_kill ")[2].partition(b"\n")[0] or 0)
    return 0


def _rlimits(limits: Limits) -> dict[int, int]:
    wanted = {
        "CPU": limits.backstop_cpu_s,
        # Unlike the address space, this leaves out what Node, Java and Go reserve and never touch.
        "DATA": limits.memory_mb << 20,
        "NPROC": limits.processes + 1,
        "FSIZE": limits.disk_mb << 20,
        "CORE": 0,
        "LOCKS": FIRST_LABEL,
    }
    granted = {}
    for name, value in wanted.items():
        kind = RLIMIT_LOCKS if name == "LOCKS" else getattr(resource, f"RLIMIT_{name}")
        if 0 <= (ceiling := resource.getrlimit(kind)[1]) < value:
            raise Fault(
                f"the sandbox needs RLIMIT_{name} {value}, but has {ceiling}; raise it with `ulimit -H`"
            )
        granted[kind] = value
    return granted


def _cores(limits: Limits) -> list[int]:
    """Picked at random, so that sandboxes do not all crowd onto the first."""
    cores = list(os.sched_getaffinity(0))
    return random.SystemRandom().sample(cores, min(limits.cpus or len(cores), len(cores)))


def _request(argv: Sequence[str], env: Mapping[str, str], limits: Limits, wall_s: float) -> bytes:
    request = {"argv": [str(word) for word in argv], "env": {**VARIABLES, **env}, "rlimits": _rlimits(limits)}
    return marshal.dumps({**request, "wall_s": wall_s, "cpu_s": limits.cpu_s, "cores": _cores(limits)})


def _submit(control: socket.socket, verb: bytes, request: bytes, streams: list[int]) -> socket.socket:
    """Hand the supervisor a command, and return the socket on which it will answer."""
    channel, theirs = socket.socketpair()
    with ExitStack() as on_failure:
        on_failure.enter_context(channel).settimeout(GRACE_S)
        with theirs:
            socket.send_fds(control, [verb], [theirs.fileno(), *streams])
        channel.sendall(request)
        on_failure.pop_all()
    return channel
