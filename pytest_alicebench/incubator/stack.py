"""One running copy of the agent, with its services, its data folder and its gateway."""

import atexit
import json
import os
import secrets
import shlex
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urljoin

import httpx2
from pytest_docker.plugin import DockerComposeExecutor, Services

from pytest_alicebench.agents.gateway import Gateway
from pytest_alicebench.calls.endpoint import Endpoint
from pytest_alicebench.calls.failures import Failure
from pytest_alicebench.errors import Fault
from pytest_alicebench.incubator import compose
from pytest_alicebench.incubator.options import Options
from pytest_alicebench.sandboxes import leftovers
from pytest_alicebench.sandboxes.engine import ANSWER_S
from pytest_alicebench.sandboxes.shell import KILLED
from pytest_alicebench.solvers.http import HEALTH_TIMEOUT_S
from pytest_alicebench.solvers.model import Model
from pytest_alicebench.solvers.replies import fill

SHOWN = 200
DYING_S, LATE_S = 10, 2
# Tears the stack down when its input closes, which happens however this process ends. The first line
# says that `up` has returned. Without it, `up` may still be making containers.
UNDERTAKER = """
folder=$1; shift
read -r started || sleep 10
read -r never
"$@" down --volumes --timeout 0 && chmod -R u+rwX "$folder"
rm -rf "$folder"
"""


class Door(Endpoint):
    """The agent's server, reached through a Unix socket."""

    def __init__(self, name: str, url: str, options: Options, socket: Path) -> None:
        super().__init__(name, url, options)
        self.socket = socket

    def new_client(self) -> httpx2.Client:
        limits = httpx2.Limits(max_keepalive_connections=0)
        transport = httpx2.HTTPTransport(uds=str(self.socket), verify=False, limits=limits)
        return httpx2.Client(transport=transport, trust_env=False)


class Stack:
    """Healthy once it is made. It serves one attempt at a time."""

    def __init__(
        self, name: str, options: Options, blueprint: compose.Blueprint, model: Model | None
    ) -> None:
        self.name, self.options, self.engine = name, options, blueprint.engine
        self.services, self.port = len(blueprint.services), blueprint.port
        self.project = f"alicebench-{secrets.token_hex(6)}"
        self.agent = f"{self.project}-agent-1"
        self.folder = Path(mkdtemp(prefix=leftovers.prefix()))
        self.doors = self.folder / "doors"
        self.data = (options.keep_data / self.project if options.keep_data else self.folder) / "data"
        self.gateway = Gateway(model, options.allow_fields) if model else None
        self.door = cache(lambda seconds: self.door_to(options.url, seconds))
        self.spoilt = self.up_returned = False
        program = compose.program(self.engine.program)
        # It goes by the project's name alone, since another run's sweep may take the file first.
        self.undertaker = subprocess.Popen(
            ["sh", "-c", UNDERTAKER, "sh", self.folder, *program, "-p", self.project],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        atexit.register(self.close)
        # The executor does not quote its files for the shell, so ours is a part of the command.
        argv = [*program, "-f", str(self.folder / "compose.json")]
        self.compose = DockerComposeExecutor(shlex.join(argv), [], self.project)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.start(blueprint)
            self.await_health()
            on_failure.pop_all()

    def start(self, blueprint: compose.Blueprint) -> None:
        gateway = self.gateway
        known = {"gateway": compose.MODEL_URL, "token": gateway.token} if gateway else {}
        known |= {"model": gateway.model.options.model} if gateway else {}
        try:
            self.doors.mkdir()
            self.seed(blueprint.user)
            text = blueprint.file(self.data, self.doors, gateway.socket if gateway else None, known)
            (self.folder / "compose.json").write_text(text, "utf-8")
            self.compose.execute(f"up --detach --wait --wait-timeout {self.options.start_s} </dev/null")
        except Exception as error:  # The executor raises nothing narrower.
            cause = last_words(str(error).removesuffix('""".').strip().rpartition("\n")[2])
            raise Fault(f"{self.name} did not start: {self.trouble() or cause}") from None
        finally:
            assert self.undertaker.stdin
            os.write(self.undertaker.stdin.fileno(), b"\n")
            self.up_returned = True

    def seed(self, user: str) -> None:
        self.data.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.data.mkdir()
        if self.options.seed:
            shutil.copytree(self.options.seed, self.data, symlinks=True, dirs_exist_ok=True)
        for path in self.data, *self.data.rglob("*"):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | 0o600)
            if not os.getuid():
                os.lchown(path, *map(int, user.split(":")))

    def door_to(self, path: str, seconds: float) -> Door:
        options = self.options.but(timeout_s=seconds)
        return Door(self.name, urljoin(options.url, path), options, self.doors / "agent.sock")

    def ailment(self) -> str | None:
        """Why the health check fails, if it does."""
        headers = fill(self.options.headers, {"conversation": "health"})
        try:
            with self.door_to(self.options.health, HEALTH_TIMEOUT_S).open(None, headers):
                return None
        except Failure as failure:
            return failure.message

    def is_whole(self) -> bool:
        """The agent's own health check covers it and the gateway, but no other service."""
        if self.ailment():
            return False
        listing = "ps", "--quiet", f"--filter=label=com.docker.compose.project={self.project}"
        return self.services == 2 or len(self.engine.call(*listing).split()) == self.services

    def await_health(self) -> None:
        ailment: str | None = "it was never asked"

        def settled() -> bool:
            nonlocal ailment
            return not (ailment := self.ailment()) or not self.state().get("Running")

        with suppress(Exception):  # It raises nothing narrower when the time is up.
            Services(self.compose).wait_until_responsive(settled, self.options.start_s, pause=0.1)
        if ailment:
            where = f"{self.options.health} on port {self.port}"
            raise Fault(f"{self.name} does not answer {where}: {self.trouble() or ailment}")

    def state(self) -> dict[str, Any]:
        """What the engine knows of the agent's container."""
        with suppress(Fault):
            return dict(json.loads(self.engine.call("inspect", "--format={{json .State}}", self.agent)))
        return {}

    def ran_out_of_memory(self) -> bool:
        with suppress(Fault):
            # A killed agent's connections break before the engine learns of its death.
            if self.ailment():
                self.engine.call("wait", self.agent, timeout=DYING_S)
            state = self.state()
            if state.get("OOMKilled") or state.get("ExitCode") != KILLED:
                return bool(state.get("OOMKilled"))
            # A busy engine may hear of the cause later still, and then only logs it.
            span = "--since=1m", f"--until={time.time() + LATE_S:f}"
            filters = f"--filter=container={self.agent}", "--filter=event=oom"
            return bool(self.engine.call("events", *span, *filters))
        return False

    def trouble(self) -> str:
        """What became of the agent, and the end of its output."""
        state, said = self.state(), ""
        if state.get("OOMKilled"):
            return "it ran out of memory; choose a larger profile"
        with suppress(Exception):
            said = self.compose.execute("logs --no-log-prefix --tail 5 agent").decode(errors="replace")
        ended = f"it exited with status {state['ExitCode']}. " if state.get("Status") == "exited" else ""
        return (ended + last_words(said)).strip()

    def close(self) -> None:
        atexit.unregister(self.close)
        if self.up_returned:  # Otherwise this process is exiting, and must not wait for a slow `up`.
            with suppress(subprocess.TimeoutExpired):  # It carries on alone once the engine answers.
                self.undertaker.communicate(timeout=ANSWER_S)
        if self.gateway:
            self.gateway.close()


def last_words(output: str) -> str:
    return " ".join(output.split())[-SHOWN:]
