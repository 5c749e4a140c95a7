"""The user's own program: the prompt goes to its standard input, and it prints the reply."""

import atexit
import os
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from pydantic import Field

from pytest_alicebench import solvers
from pytest_alicebench.agents.leash import lasting
from pytest_alicebench.agents.luggage import carried
from pytest_alicebench.agents.options import allowed_seconds
from pytest_alicebench.errors import BadInput, Fault
from pytest_alicebench.records import Attempt, Case
from pytest_alicebench.sandboxes import Environment
from pytest_alicebench.solvers.replies import Paths, fill, transcript

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

# Outside the workspace, so that neither shows in a diff. The pause outlasts a tick of the files' clock.
ERRORS, STARTED = "/tmp/agent.stderr", "/tmp/agent.started"
START = f': >{STARTED}; sleep 0.02; exec "$@" 2>{ERRORS}'
UNTOUCHED = f'[ -e {STARTED} ] && [ -z "$(find . -xdev -newer {STARTED} 2>/dev/null | head -n 1)" ]'
SHOWN = 300
MOST_BYTES = 64_000_000


class Options(solvers.Options, Paths):
    # A string is split into words, but no shell reads it.
    command: str | tuple[str, ...] = ""
    env: dict[str, str] = Field(default_factory=dict)
    timeout_s: float = Field(default=600, gt=0)
    # Folders of the project that the program needs with it in a sandbox.
    upload: tuple[str, ...] = ()


class Command(solvers.Solver):
    def __init__(self, identity: solvers.Identity, words: list[str], options: Options) -> None:
        super().__init__(identity)
        self.words, self.options = words, options

    def equip(self, environment: Environment, trial: "Trial") -> Environment:
        return lasting(environment, allowed_seconds(self.options, trial.task))

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        values = {"prompt": transcript(case), "seed": str(case.seed), "case": case.id, "bench": case.bench}
        env = self.options.env | {"ALICEBENCH_SEED": str(case.seed)}
        return (self.in_sandbox if trial.task.environment else self.on_host)(values, env, trial)

    def crash(self, status: int, said: str, trial: "Trial") -> Fault:
        said = trial.services.secrets.mask(said).strip()[-SHOWN:]
        return Fault(f"{self.identity.name} exited with status {status}: {said}")

    def on_host(self, values: dict[str, str], env: dict[str, str], trial: "Trial") -> Attempt:
        # Files, not pipes: a process that the program leaves behind would hold a pipe open.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(values["prompt"].encode())
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    fill(self.words, values),
                    cwd=trial.settings.root,
                    env={k: v for k, v in os.environ.items() if k != "ALICEBENCH_SIGNING_KEY"} | env,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise Fault(f"cannot run {self.words[0]!r} ({error.strerror}); check `command`") from None
            # Its own session shields it from Ctrl-C, so it would go on spending.
            stop = atexit.register(partial(end, process))
            try:
                if status := process.wait(self.options.timeout_s):
                    raise self.crash(status, content(stderr) or content(stdout), trial)
                return self.options.attempt(content(stdout))
            except subprocess.TimeoutExpired:
                return Attempt(timed_out="timeout_s")
            finally:
                stop()
                atexit.unregister(stop)

    def in_sandbox(self, values: dict[str, str], env: dict[str, str], trial: "Trial") -> Attempt:
        sandbox, mask = trial.sandbox, trial.services.secrets.mask
        words = carried(self.words, self.options.upload, trial)
        seconds = allowed_seconds(self.options, trial.task)
        started = time.monotonic()
        done = sandbox.run(
            ["sh", "-c", START, "sh", *fill(words, values)],
            stdin=values["prompt"],
            timeout=seconds,
            env={name: value for name, value in env.items() if mask(value) == value},
        )
        if done.limit:
            late = time.monotonic() - started >= seconds
            return Attempt(timed_out="timeout_s" if late else f"sandbox {done.limit}")
        if not done.exit_code:
            return self.options.attempt(done.output)
        errors = sandbox.run(["tail", "-c", "10000", ERRORS]).output
        # A program that failed before it touched anything was probably not set up to run here.
        if sandbox.run(UNTOUCHED).exit_code == 0:
            raise self.crash(done.exit_code, errors or done.output, trial)
        return Attempt(text=done.output, meta={"exit_code": done.exit_code, "stderr": errors})


def content(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MOST_BYTES).decode(errors="replace")


def end(process: subprocess.Popen[bytes]) -> None:
    """End the program, with whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    process.wait()


def build(name: str, options: Options) -> solvers.Solver:
    command = options.command or options.target
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise BadInput(f"the command of {name} cannot be split into words: {error}") from None
    if not words:
        raise BadInput(
            f'{name} has no command; write command:PROGRAM, or command = ["PROGRAM"] in the config'
        )
    settings = {"command": words, "env": options.env, **options.paths}
    return Command(options.identity(name, settings=settings), words, options)
