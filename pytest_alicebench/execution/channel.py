"""The host's end of one sandbox's pipes. Every wait has a deadline, and every size a limit."""

import os
import select
import signal
import subprocess
import time
from typing import NamedTuple

from pytest_alicebench.errors import Fault
from pytest_alicebench.execution.values import MAX_BYTES
from pytest_alicebench.execution.wire import ERROR, HEADER, LENGTH

STOP_WALL_S = 10


class Failed(Exception):
    """The sandboxed code raised, exited, or went past a limit. The message says which."""


class Answer(NamedTuple):
    kind: bytes
    body: bytes
    cpu_s: float


class Channel:
    """Talks to the guest that a server has forked. One thread uses it at a time."""

    def __init__(self, sandbox: subprocess.Popen[bytes]) -> None:
        assert sandbox.stdin
        assert sandbox.stdout
        self.sandbox = sandbox
        self.reads, self.writes = sandbox.stdout.fileno(), sandbox.stdin.fileno()
        os.set_blocking(self.writes, False)
        self.readable, self.writable = select.poll(), select.poll()
        self.readable.register(self.reads, select.POLLIN)
        self.writable.register(self.writes, select.POLLOUT)
        self.frames, self.messages = bytearray(), bytearray()
        self.status: int | None = None
        self.usable = True
        # Set when the guest shares the server's namespaces, and so could end it.
        self.exposed = False
        # Each request to such a guest, and an empty one for each answer that was awaited.
        self.history: list[tuple[bytes, ...]] = []
        self.ended = self.stopping = False
        self.deadline = 0.0

    def allow(self, wall_s: float, latest: float = float("inf")) -> None:
        self.deadline = min(time.monotonic() + wall_s, latest)

    def send(self, *bodies: bytes) -> None:
        self.history += [bodies] * self.exposed
        messages = b"".join(LENGTH.pack(len(body)) + body for body in bodies)
        self.write(LENGTH.pack(len(messages)) + messages)

    def receive(self) -> Answer:
        """The guest's next message."""
        self.history += [()] * self.exposed
        self.fill(HEADER.size)
        size, kind, cpu_s = HEADER.unpack_from(self.messages)
        if size > MAX_BYTES:
            raise Failed(f"sent a value of over {MAX_BYTES >> 20} MB")
        self.fill(end := HEADER.size + size)
        body = bytes(self.messages[HEADER.size : end])
        del self.messages[:end]
        if kind == ERROR:
            raise Failed(body[:500].decode(errors="replace"))
        return Answer(kind, body, cpu_s)

    def stop(self) -> None:
        """Have the server end the guest, and fork the next one while we do other work."""
        self.allow(STOP_WALL_S)
        self.write(LENGTH.pack(0))
        self.stopping = True

    def settle(self) -> None:
        """Wait until a stopped guest is gone, and drop what it wrote, so that the next one starts clean."""
        self.allow(STOP_WALL_S)
        if self.stopping:
            while self.status is None:
                self.read_frame()
            self.status, self.stopping = None, False
            self.messages.clear()

    def close(self) -> str:
        """End the sandbox. Returns its last words."""
        self.usable = False
        self.sandbox.kill()
        try:
            return (self.sandbox.communicate(timeout=STOP_WALL_S)[1] or b"").decode(errors="replace")[-300:]
        except subprocess.TimeoutExpired:
            return ""

    def fill(self, size: int) -> None:
        while len(self.messages) < size:
            if self.status in (signal.SIGPROF, signal.SIGXCPU):
                raise Failed("timed out (CPU limit)")
            if self.status is not None:
                raise Failed(f"exited with status {self.status} before answering")
            self.messages += self.read_frame()

    def read_frame(self) -> bytes:
        [size] = LENGTH.unpack(self.read(LENGTH.size))
        if not 0 <= size <= MAX_BYTES:
            raise self.broken()
        if not size:
            [self.status] = LENGTH.unpack(self.read(LENGTH.size))
        return self.read(size)

    def read(self, size: int) -> bytes:
        while len(self.frames) < size:
            self.wait(self.readable)
            if not (chunk := os.read(self.reads, 1 << 16)):
                raise self.broken()
            self.frames += chunk
        data = bytes(self.frames[:size])
        del self.frames[:size]
        return data

    def write(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            try:
                left = left[os.write(self.writes, left) :]
            except BlockingIOError:
                self.wait(self.writable)
            except BrokenPipeError:
                raise self.broken() from None

    def wait(self, pipe: "select.poll") -> None:
        left = self.deadline - time.monotonic()
        if left <= 0 or not pipe.poll(left * 1000):
            self.usable = False
            raise Failed("timed out (wall limit)")

    def broken(self) -> Fault:
        self.usable, self.ended = False, True
        return Fault("the function runner's sandbox ended")
