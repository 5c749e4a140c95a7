"""A pool of warm sandboxes, each of which runs one untrusted program at a time."""

import atexit
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from typing import NamedTuple

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.execution.channel import Answer, Channel, Failed
from pytest_alicebench.execution.values import encode
from pytest_alicebench.execution.wire import QUESTION, VALUE
from pytest_alicebench.records import digest
from pytest_alicebench.sandboxes import Backend, Environment, Limits

START_WALL_S = 120
# Its CPU and wall limits are ceilings for one program.
ENVIRONMENT = Environment(
    limits=Limits(cpu_s=300, wall_s=1505, disk_mb=64),
    packages=("numpy",) if find_spec("numpy") else (),
    env={"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
)
# A warm sandbox outlives many programs, and each of those has limits of its own.
LIFETIME_S = 30 * 24 * 3600
# The modules travel as arguments, so that the sandbox needs no view of this package.
BOOT = """
import sys, types
for name, source in zip(sys.argv[4::2], sys.argv[5::2]):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), vars(module))
options, sys.argv[1:] = sys.argv[1:4], []
module.main(*options)
"""


class Program(NamedTuple):
    """Sources that run in order in one module, and an expression that then gives the function to call."""

    sources: tuple[str, ...]
    entry: str


class Budget(NamedTuple):
    cpu_s: float
    wall_s: float


def wall_limit(cpu_s: float) -> float:
    """Wide enough that load or a pause does not end a program which its CPU limit would allow."""
    return 5 * cpu_s + 5


def encode_inputs(inputs: Sequence[Sequence[object]]) -> list[bytes]:
    return [encode(list(arguments)) for arguments in inputs]


def asking(questions: Sequence[bytes]) -> tuple[bytes, ...]:
    return (b'["calls"]', b"\n".join(questions)) if questions else ()


@cache
def guest_modules() -> list[str]:
    return [
        part
        for name in ("wire", "values", "isolation", "guest", "server")
        for part in (f"{__package__}.{name}", (files(__package__) / f"{name}.py").read_text("utf-8"))
    ]


class Function:
    """A loaded program, alone in its namespaces. Its methods raise `Failed` when it gives no answer."""

    def __init__(self, channel: Channel, program: Program, budget: Budget, first: Sequence[bytes]) -> None:
        self.channel = channel
        channel.deadline = self.deadline = time.monotonic() + budget.wall_s
        channel.send(encode(["load", list(program.sources), program.entry, budget.cpu_s]), *asking(first))
        channel.receive()
        self.first_answers = self.answers(first)

    def call(self, question: bytes) -> bytes:
        """The encoded result for one encoded `[arguments, keywords]`."""
        self.channel.deadline = self.deadline
        self.channel.send(*asking([question]))
        return next(self.answers([question]))

    def answers(self, questions: Sequence[bytes]) -> Iterator[bytes]:
        for _ in questions:
            answer = self.channel.receive()
            if answer.kind != VALUE or not answer.body:
                raise Failed("sent no value")
            yield answer.body

    def each(
        self, inputs: Sequence[bytes], limits: Sequence[float], *, brief: bool = False
    ) -> Iterator[Answer]:
        """One answer for each of `encode_inputs`, within its CPU seconds.

        With `brief`, a large value comes back as its fingerprint.
        """
        self.channel.deadline = self.deadline
        self.channel.send(encode(["each", list(limits), brief]), b"\n".join(inputs))
        for limit in limits:
            self.channel.allow(wall_limit(limit), self.deadline)
            yield self.channel.receive()


class Runner:
    """Thread-safe. It holds as many sandboxes as were ever busy at once."""

    def __init__(self, backend: Backend, environment: Environment = ENVIRONMENT) -> None:
        self.backend, self.environment = backend, environment
        self.nested = True
        self.lock = threading.Lock()
        self.idle: list[Channel] = []
        self.examiners: list[Channel] = []
        self.open: set[Channel] = set()
        # Changes whenever the same program could give another answer.
        self.identity = digest([guest_modules(), sys.version, backend.describe(self.environment)])

    def budget(self, cpu_s: float) -> Budget:
        """The limits that a program gets when it is loaded with this much CPU time."""
        ceiling = self.environment.limits
        return Budget(min(cpu_s, ceiling.cpu_s), min(wall_limit(cpu_s), ceiling.wall_s))

    @contextmanager
    def load(self, program: Program, cpu_s: float, first: Sequence[bytes] = ()) -> Iterator[Function]:
        """Start the program, with `cpu_s` for loading and all its calls. The `first` ones go with it."""
        channel = self.fresh_guest()
        channel.exposed = not self.nested
        behaved = False
        try:
            yield Function(channel, program, self.budget(cpu_s), first)
            behaved = True
        except Fault:
            if channel.exposed and channel.ended and self.ends_again(channel.history, cpu_s):
                raise Failed("ended its sandbox") from None
            raise
        except Failed:
            if not channel.usable:  # Silence is the program's only if another sandbox still answers.
                self.discard(self.fresh_guest())
            raise
        finally:
            with suppress(Failed, Fault):
                if channel.usable and not channel.exposed:
                    channel.stop()
                    if not behaved:  # Its output may be blocking the server, which then cannot end it.
                        channel.settle()
            self.release(channel, self.idle)

    def ends_again(self, history: list[tuple[bytes, ...]], cpu_s: float) -> bool:
        """Whether the same requests end a second sandbox. If not, the first died of something else."""
        channel = self.fresh_guest()
        channel.allow(self.budget(cpu_s).wall_s)
        for bodies in history:
            with suppress(Failed, Fault):
                if bodies:
                    channel.send(*bodies)
                else:
                    channel.receive()
        self.discard(channel)
        return channel.ended

    def excuse_numpy(self, failure: str | None) -> None:
        if "No module named 'numpy'" in (failure or "") and not self.environment.packages:
            raise NotRun("the program imports numpy, as the official graders allow; run `pip install numpy`")

    def examine(self, test: Program, ask: Callable[[bytes], bytes], cpu_s: float) -> None:
        """Call the test's function, in another sandbox, on a stand-in that passes each question to `ask`.

        Raises `Failed` if either side does. Tests are not candidates, so they share a warm process.
        """
        channel = self.take(self.examiners) or self.fresh_guest()
        failure = None
        try:
            channel.allow(wall_limit(cpu_s))
            channel.send(encode(["examine", list(test.sources), test.entry, cpu_s]))
            while (asked := channel.receive()).kind == QUESTION:
                try:
                    reply = b"" if failure else ask(asked.body)
                except Failed as error:
                    reply, failure = b"", error
                channel.allow(wall_limit(cpu_s))
                channel.send(reply)
        except Failed as error:
            failure = failure or Failed(f"failed the test: {error}")
        except BaseException:
            channel.usable = False
            raise
        finally:
            channel.usable &= channel.status is None
            self.release(channel, self.examiners)
        if failure:
            raise failure

    def fresh_guest(self) -> Channel:
        """A guest that has confirmed its isolation and limits, and has run nothing yet."""
        while channel := self.take(self.idle):
            with suppress(Fault):
                return self.greet(channel)
        if self.nested:
            with suppress(Fault):
                return self.greet(self.launch("nested"))
        channel = self.greet(self.launch("single"))
        self.nested = False
        return channel

    def launch(self, mode: str) -> Channel:
        limits = self.environment.limits
        command = ["python3", "-c", BOOT, mode, str(limits.memory_mb), str(limits.disk_mb), *guest_modules()]
        lasting = self.environment.but(limits=limits.but(cpu_s=LIFETIME_S, wall_s=LIFETIME_S))
        channel = Channel(self.backend.launch(lasting, command))
        with self.lock:
            self.open.add(channel)
        return channel

    def greet(self, channel: Channel) -> Channel:
        try:
            channel.settle()
            channel.allow(START_WALL_S)
            channel.receive()
        except (Failed, Fault) as error:
            said = self.discard(channel).strip() or error
            raise Fault(f"the function runner did not start ({said}); run `alicebench doctor`") from None
        return channel

    def take(self, pool: list[Channel]) -> Channel | None:
        """A waiting sandbox that is still alive."""
        while True:
            with self.lock:
                channel = pool.pop() if pool else None
            if channel is None or channel.sandbox.poll() is None:
                return channel
            self.discard(channel)

    def release(self, channel: Channel, pool: list[Channel]) -> None:
        if channel.usable and not channel.exposed:
            with self.lock:
                pool.append(channel)
        else:
            self.discard(channel)

    def discard(self, channel: Channel) -> str:
        with self.lock:
            self.open.discard(channel)
        return channel.close()

    def close(self) -> None:
        with self.lock:
            waiting, self.idle, self.examiners = self.idle + self.examiners, [], []
            every = list(self.open)
        for channel in every:
            channel.sandbox.kill()
        for channel in waiting:
            self.discard(channel)


RUNNERS: dict[tuple[int, str], Runner] = {}
RUNNERS_LOCK = threading.Lock()


def shared_runner(backend: Backend, environment: Environment = ENVIRONMENT) -> Runner:
    """This process's runner for that kind of sandbox."""
    with RUNNERS_LOCK:
        if (key := (id(backend), environment.model_dump_json())) not in RUNNERS:
            RUNNERS[key] = Runner(backend, environment)
            atexit.register(RUNNERS[key].close)
        return RUNNERS[key]
