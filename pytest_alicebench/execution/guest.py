"""What runs in each forked process. A candidate that subverts it gains only a way to send answers."""

import hashlib
import marshal
import math
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any, NoReturn

from pytest_alicebench.execution.isolation import exit_on
from pytest_alicebench.execution.values import MAX_BYTES, Unreadable, decode, encode
from pytest_alicebench.execution.wire import ERROR, FINGERPRINT, HEADER, LENGTH, QUESTION, VALUE

FROM_HOST, TO_HOST = 100, 101
BRIEF_BYTES = 8192


class Abandoned(BaseException):
    """The candidate failed, and no `except Exception` in a test may hide that."""


def send(kind: bytes, body: bytes = b"null", seconds: float = 0) -> None:
    message = memoryview(HEADER.pack(len(body), kind, seconds) + body)
    while message:
        message = message[os.write(TO_HOST, message) :]


def cap(kind: int, soft: int, hard: int) -> None:
    if (ceiling := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
        soft, hard = min(soft, ceiling), min(hard, ceiling)
    resource.setrlimit(kind, (soft, hard))


def fingerprint(value: Any) -> bytes | None:
    """The size and hash of a large value of exact built-in types. Nobody loads what marshal writes here."""
    long = type(value) is list and len(value) > 1024
    parts = (value[start : start + 1024] for start in range(0, len(value), 1024)) if long else [value]
    size, hashed = 0, hashlib.sha256(b"parts" if long else b"whole")
    try:
        for part in parts:
            # Version 2 is the last that writes equal values alike, whatever objects they share.
            data = marshal.dumps(part, 2)
            if not long and len(data) <= BRIEF_BYTES:
                return None
            size += len(data)
            hashed.update(data)
    except ValueError:
        return None
    return f"{size} {hashed.hexdigest()}".encode()


@lru_cache(maxsize=1024)
def compiled(source: str, name: str) -> CodeType:
    return compile(source, name, "exec")


def run_sources(sources: list[str], name: str) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    for source in sources:
        exec(compiled(source, f"<{name}>"), vars(module))
    return vars(module)


def describe(error: BaseException) -> bytes:
    line, frame = "", error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename.startswith(("<solution", "<test")):
            line = f" (line {frame.tb_lineno})"
        frame = frame.tb_next
    message = f"{type(error).__name__}: {str(error)[:300]}".removesuffix(": ")
    return (message + line).encode(errors="replace")


class Guest:
    """Each public method is a request that the host can make."""

    function: Callable[..., Any]

    def __init__(self) -> None:
        self.requests = os.fdopen(FROM_HOST, "rb")

    def receive(self) -> bytes:
        return self.requests.read(LENGTH.unpack(self.requests.read(LENGTH.size))[0])

    def load(self, sources: list[str], entry: str, cpu_s: float) -> None:
        cap(resource.RLIMIT_CPU, math.ceil(cpu_s), math.ceil(cpu_s) + 1)
        self.function = eval(entry, run_sources(sources, "solution"))
        send(VALUE)

    def calls(self) -> None:
        for line in self.receive().splitlines():
            arguments, keywords = decode(line)
            self.answer(self.function(*arguments, **keywords), 0, brief=False)

    def each(self, limits: list[float], brief: bool) -> None:
        for limit, line in zip(limits, self.receive().splitlines(), strict=True):
            arguments = decode(line)
            started = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, limit)
            value = self.function(*arguments)
            signal.setitimer(signal.ITIMER_PROF, 0)
            self.answer(value, time.process_time() - started, brief)
            del value

    def answer(self, value: Any, seconds: float, brief: bool) -> None:
        if brief and (hashed := fingerprint(value)):
            return send(FINGERPRINT, hashed, seconds)
        if len(body := encode(value)) > MAX_BYTES:
            raise Unreadable(f"returned a value of over {MAX_BYTES >> 20} MB")
        return send(VALUE, body, seconds)

    def examine(self, sources: list[str], entry: str, limit: float) -> None:
        """Run a test function on a stand-in, which passes each call to the host."""
        import random

        def candidate(*arguments: Any, **keywords: Any) -> Any:
            send(QUESTION, encode([list(arguments), keywords]))
            if not (reply := self.receive()):
                raise Abandoned
            return decode(reply)

        random.seed(0)
        signal.setitimer(signal.ITIMER_PROF, limit)
        eval(entry, run_sources(sources, "test"))(candidate)
        send(VALUE)


def rehearse() -> None:
    """Code's first runs bind symbols and tune bytecode. After a fork, each such write would copy a page."""
    for number in range(20):
        decode(encode([[number, "a", [2.0], (1,)], {}]))
        run_sources([f"def f(a):\n    'Text'\n    return [b + {number} for b in a]"], "solution")
        cap(resource.RLIMIT_CORE, 0, 0)
    del sys.modules["solution"]


def serve(memory_mb: int) -> NoReturn:
    try:
        cap(resource.RLIMIT_AS, memory_mb << 20, memory_mb << 20)
        exit_on(signal.SIGPROF)
        exit_on(signal.SIGXCPU)
        guest = Guest()
        send(VALUE)
        while True:
            request, *arguments = decode(guest.receive())
            try:
                getattr(guest, request)(*arguments)
            except BaseException as error:
                send(ERROR, describe(error))
    finally:
        os._exit(1)
