"""One live container. An image need hold no more than a POSIX shell and its usual tools.

Process 1 is a shell that reads from the host, so the container ends when the host process does. It has
the commands' user, which lets it kill them, and another group, which keeps them from tracing it. It uses
only built-in commands, so it still works when no process can be started.
"""

import errno
import itertools
import os
import re
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from pytest_alicebench.errors import Fault
from pytest_alicebench.sandboxes import Environment, Limit
from pytest_alicebench.sandboxes.engine import ANSWER_S, Engine, Image, granted_network
from pytest_alicebench.sandboxes.shell import STARVED, Ending, ShellSandbox
from pytest_alicebench.sandboxes.streams import Capture

KEEPER_GROUP = 65533
# As under bubblewrap, the unused limit on file locks labels a command's descendants.
FIRST_LABEL = 2**31 - 1
TICKS_PER_S = 100
# The threads with which Docker starts a command.
STARTUP_PROCESSES = 12
# Lines of `docker diff` that can explain why no command starts: the shell, its libraries or its user.
WRECKAGE = re.compile(
    r"(?m)^(D (/usr)?/(bin|etc|usr|lib\w*(/[\w-]+-linux-\w+)?)"
    r"|. .*/((ba|da)?sh|busybox|libc[.-].*|ld[.-].*|etc/(passwd|group)))$"
)

KEEPER = """trap '' INT TERM HUP QUIT
exec 2>/dev/null
survey() {
    jobs >/dev/null
    for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        while read -r name count; do [ "$name" = oom_kill ] && echo "$count"; done <"$file"
    done
    for process in /proc/[0-9]*; do
        read -r stat <"$process/stat" || continue
        while read -r _ a b _ label _; do [ "$a $b" = 'file locks' ] && break; done <"$process/limits"
        printf '%s\\n' "${process#/proc/} ${label:-unlimited} ${stat##*) }"
    done
}"""
PEAK = """for file in /sys/fs/cgroup/memory.peak /sys/fs/cgroup/memory/memory.max_usage_in_bytes; do
    read -r bytes <"$file" && echo "$bytes"
done"""
ENTER = """cd "$1" 2>/dev/null || { chmod u+rwx "$1" && cd "$1"; } || exit 126
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
shift
exec "$@"
"""
# Docker closes a command's output when it ends. The second `cat` saves its services from SIGPIPE.
RUN = f"""echo $$ >&2
exec 2>&1
if mkfifo "/dev/shm/.$1" 2>/dev/null; then
    ( {{ cat; exec cat >/dev/null; }} 2>/dev/null <"/dev/shm/.$1" & )
    exec >"/dev/shm/.$1" 2>&1
    rm "/dev/shm/.$1"
fi
ulimit -w "$1" 2>/dev/null || ulimit -x "$1"
shift
{ENTER}"""


class Process(NamedTuple):
    pid: int
    label: int
    alive: bool
    threads: int
    cpu_s: float


class Survey(NamedTuple):
    memory_kills: int
    processes: list[Process]


class Container(ShellSandbox):
    def __init__(
        self, engine: Engine, environment: Environment, image: Image, name: str, user: str, run: Sequence[str]
    ) -> None:
        super().__init__(environment)
        self.engine, self.image, self.name, self._user = engine, image, name, user
        self._online = environment.network
        self._lock = threading.RLock()
        self._labels = itertools.count(FIRST_LABEL, -1)
        self._newest = self._interrupted = FIRST_LABEL + 1
        self._last_words: str | None = None
        self._keeper = subprocess.Popen(
            [engine.program, *run],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._ask(KEEPER)

    def command_line(self, script: str, arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
        argv = [self.engine.program, "exec", "--interactive", "--user", self._user, "--workdir", "/"]
        argv += [f"--env={name}={value}" for name, value in env.items()]
        return [*argv, self.name, "/bin/sh", "-c", script, "sh", *map(str, arguments)]

    def execute(
        self, argv: Sequence[str], stdin: bytes, timeout: float, env: Mapping[str, str], capture: Capture
    ) -> Ending:
        with self._lock:
            before = self._survey()
            label = self._newest = next(self._labels)
        line = self.command_line(RUN, [str(label), self.environment.workdir, *argv], env)
        with ExitStack() as stack:
            feed, notes = (stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(2))
            feed.write(stdin)
            feed.seek(0)
            try:
                client = subprocess.Popen(
                    line, stdin=feed, stdout=subprocess.PIPE, stderr=notes, start_new_session=True
                )
            except (OSError, ValueError) as error:
                if isinstance(error, OSError) and error.errno != errno.E2BIG:  # Nothing that the command did.
                    raise Fault(f"the `docker` command could not start: {error}") from error
                capture.add(f"{argv[0]!r} could not start: {error}\n".encode())
                return Ending(126, None)
            stack.enter_context(client)
            stack.callback(client.kill)
            limit = self._watch(client, notes.fileno(), label, timeout, before, capture)
            started, said = _leader(notes.fileno()), os.pread(notes.fileno(), 500, 0).decode(errors="replace")
        after = self._survey()
        if not limit and after.memory_kills > before.memory_kills:
            limit = "memory"
            self._stop(label)
        if limit == "memory" and self._was_starved():
            raise Fault(STARVED)
        if started:
            return Ending(client.returncode, limit)
        if not (limit or self._is_unusable(after)):
            raise Fault(f"Docker could not run a command: {said.strip() or capture.text()[-300:].strip()}")
        return Ending(126, limit)

    def _is_unusable(self, now: Survey) -> bool:
        """Whether earlier commands have left no way to start another, which is no fault of the engine."""
        threads = sum(one.threads for one in now.processes) + STARTUP_PROCESSES
        return threads > self.environment.limits.processes or bool(WRECKAGE.search(self.changes()))

    def changes(self) -> str:
        """A line for each path that differs from the image: A, C or D, a space, and the path."""
        return self.engine.call("diff", self.name, timeout=600) if self.environment.writable_root else ""

    def _watch(
        self,
        client: subprocess.Popen[bytes],
        notes: int,
        label: int,
        timeout: float,
        before: Survey,
        capture: Capture,
    ) -> Limit | None:
        """Collect the output until the command ends, and stop it at a limit."""
        assert client.stdout
        limit: Limit | None = None
        start = time.monotonic()
        due = start + 0.1
        while (chunk := _read(client.stdout.fileno(), due - time.monotonic())) != b"":
            capture.add(chunk or b"")
            if (elapsed := time.monotonic() - start) < due - start:
                continue
            if elapsed > timeout + ANSWER_S:
                self.close()
                raise Fault("a command could not be stopped, so its sandbox was removed")
            now, leader = self._survey(), _leader(notes)
            family = self._family(label, now)
            # Docker lingers for 2 s over a command that has ended and left a service.
            if not limit and any(one.alive and one.pid == leader for one in now.processes):
                if now.memory_kills > before.memory_kills:
                    limit = "memory"
                elif sum(one.cpu_s for one in family) > self.environment.limits.cpu_s:
                    limit = "cpu"
                elif elapsed > timeout or label >= self._interrupted:
                    limit = "wall"
            if limit:
                self._stop(label, str(leader))
            due = time.monotonic() + max(0.1, min(elapsed / 10, 1, timeout - elapsed))
        client.wait()
        return limit

    def _was_starved(self) -> bool:
        """The kernel counts a kill alike whether the container or the machine was full."""
        peak = self._ask(PEAK).strip()
        return peak.isdigit() and int(peak) < 0.9 * (self.environment.limits.memory_mb << 20)

    def _family(self, label: int, survey: Survey) -> list[Process]:
        """A command's descendants, and any process that lowered its label to hide."""
        return [one for one in survey.processes if one.label == label or 0 <= one.label < self._newest]

    def _stop(self, label: int, leader: str = "") -> None:
        """Everyone is paused, so that none can fork away."""
        with self._lock:
            self._ask("kill -s STOP -- -1")
            family = " ".join(str(one.pid) for one in self._family(label, self._survey()))
            self._ask(f"kill -s KILL {leader} {family}; kill -s CONT -- -1")

    def _survey(self) -> Survey:
        memory_kills, processes = 0, []
        for words in map(bytes.split, self._ask("survey").split(b"\n")[:-1]):
            if len(words) == 1:
                memory_kills = int(words[0])
                continue
            label = int(words[1]) if words[1].isdigit() else -1
            try:
                threads, cpu_s = int(words[19]), sum(map(int, words[13:17])) / TICKS_PER_S
            except (IndexError, ValueError):  # A line break in its name cut its figures off.
                threads, cpu_s, words[2:] = 1, 0, [b"R"]
            processes.append(Process(int(words[0]), label, words[2] != b"Z" or threads > 1, threads, cpu_s))
        return Survey(memory_kills, processes)

    def _ask(self, script: str) -> bytes:
        """What process 1 prints for these commands."""
        assert self._keeper.stdin
        assert self._keeper.stdout
        with self._lock:
            answer = b"\n"
            with suppress(OSError, ValueError):
                self._keeper.stdin.write(f"{script}\necho .\n".encode())
                while chunk := _read(self._keeper.stdout.fileno(), ANSWER_S):
                    if (answer := answer + chunk).endswith(b"\n.\n"):
                        return answer[1:-2]
            self.close()
            raise Fault(f"the sandbox is gone: {self._last_words or 'it was closed'}")

    def interrupt(self) -> None:
        self._interrupted = self._newest

    def set_network(self, on: bool) -> None:
        with self._lock:
            if not self.environment.network:
                super().set_network(on)
            elif on != self._online:
                self.engine.call("network", "connect" if on else "disconnect", granted_network(), self.name)
                self._online = on

    def close(self) -> None:
        with self._lock:
            if self._last_words is not None:
                return
            self._last_words = ""
            try:
                complaints = self._keeper.communicate(timeout=10)[1]
            except subprocess.TimeoutExpired:
                self._keeper.kill()
                complaints = self._keeper.communicate()[1]
            self._last_words = " ".join(complaints.decode(errors="replace").split())[-400:]
            if self._keeper.returncode:
                self._last_words = self._last_words or "its container was killed, or the engine stopped"
                self.engine.remove(self.name)


class Launched(subprocess.Popen[bytes]):
    """The only command of a container, which ends with it."""

    def __init__(self, container: Container, command: Sequence[str]) -> None:
        self._container = container
        line = container.command_line(ENTER, [container.environment.workdir, *command], {})
        pipe = subprocess.PIPE
        super().__init__(line, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        threading.Thread(target=self.wait, daemon=True).start()

    def wait(self, timeout: float | None = None) -> int:
        status = super().wait(timeout)
        self._container.close()
        return status


def _leader(notes: int) -> int | None:
    """The process id that a command announces. The `docker` command may print warnings before it."""
    found = re.search(rb"(?m)^(\d+)\n", os.pread(notes, 1 << 14, 0))
    return int(found[1]) if found else None


def _read(fd: int, timeout: float) -> bytes | None:
    """None if nothing came in time."""
    poll = select.poll()
    poll.register(fd, select.POLLIN)
    return os.read(fd, 1 << 16) if poll.poll(max(0, timeout) * 1000) else None
