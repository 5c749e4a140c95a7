"""A Docker engine, through the `docker` command: its images, and the containers that crashed runs left."""

import json
import os
import shutil
import subprocess
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.sandboxes import listeners
from pytest_alicebench.sandboxes.leftovers import is_orphan

OWNER_LABEL = "alicebench.owner"
ANSWER_S = 60
PULL_S = 3600
# A manifest tells nothing of the unpacked size, so this is a guess that covers a few large images.
ROOM_GB = 10


class Image(NamedTuple):
    id: str
    # As the registry knows it, or the id of an image that never came from one.
    digest: str
    user: str
    path: str
    workdir: str
    entrypoint: tuple[str, ...]


class Engine:
    def __init__(self, program: str) -> None:
        self.program = program
        self.info = json.loads(self.call("info", "--format", "{{json .}}"))
        if not self.info.get("ServerVersion"):
            raise Fault("; ".join(self.info.get("ServerErrors") or ["the engine does not answer"]))
        self._images: dict[str, Image] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def call(self, *arguments: str, timeout: float = ANSWER_S) -> str:
        try:
            done = subprocess.run(
                [self.program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            raise Fault(f"`docker {arguments[0]}` took over {timeout:g} s") from None
        if done.returncode:
            complaint = " ".join(done.stderr.decode(errors="replace").split())[-500:]
            raise Fault(f"`docker {arguments[0]}` failed: {complaint}")
        return done.stdout.decode(errors="replace")

    def image(self, name: str) -> Image:
        """Pulled if it is missing. A tag can move, so a process keeps to the first image that it saw."""
        with self._locks[name]:
            if name not in self._images:
                try:
                    self._images[name] = self._inspect(name)
                except Fault:
                    self._pull(name)
                    self._images[name] = self._inspect(name)
            return self._images[name]

    def _inspect(self, name: str) -> Image:
        [found] = json.loads(self.call("image", "inspect", "--", name))
        config = found.get("Config") or {}
        variables = dict(pair.partition("=")[::2] for pair in config.get("Env") or ())
        digests = found.get("RepoDigests") or [found["Id"]]
        start = config.get("WorkingDir") or "/", tuple(config.get("Entrypoint") or ())
        return Image(found["Id"], digests[0], config.get("User") or "", variables.get("PATH", ""), *start)

    def _pull(self, name: str) -> None:
        # The folder is out of sight when the engine runs in a virtual machine or elsewhere.
        with suppress(OSError):
            folder = self.info["DockerRootDir"]
            if (free := shutil.disk_usage(folder).free / 1e9) < ROOM_GB:
                raise NotRun(
                    f"pulling {name} needs {ROOM_GB} GB free in {folder}, which has {free:.1f}; "
                    "remove images with `docker image rm`, then use --alice-resume"
                )
        argv = [self.program, "pull", "--", name]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as pull:
            assert pull.stdout
            timer = threading.Timer(PULL_S, pull.kill)
            timer.daemon = True
            timer.start()
            _announce(f"pulling {name}")
            layers, done, line = 0, 0, ""
            for line in pull.stdout:
                layers += line.endswith("Pulling fs layer\n")
                if line.endswith("Pull complete\n"):
                    _announce(f"pulling {name}: layer {(done := done + 1)} of {layers}")
            timer.cancel()
        if pull.returncode:
            raise Fault(f"could not pull {name}: {line.strip()}; check the name, or `docker load` it")

    def build(self, folder: Path, *options: str, timeout: float) -> str:
        """The id of the image that the folder's Dockerfile gives."""
        said = self.call("build", "--quiet", "--force-rm", *options, str(folder.resolve()), timeout=timeout)
        return said.split()[-1]

    def sweep(self) -> None:
        """Remove the containers and networks whose owner was a process of this machine, and is dead."""
        for container in self._orphans("ps", "-a"):
            self.remove(container)
        for network in self._orphans("network", "ls"):
            with suppress(Fault):
                self.call("network", "rm", network)

    def _orphans(self, *command: str) -> Iterator[str]:
        listing = f'{{{{.ID}}}} {{{{.Label "{OWNER_LABEL}"}}}}'
        for line in self.call(*command, "--filter", f"label={OWNER_LABEL}", "--format", listing).splitlines():
            name, _, label = line.partition(" ")
            if is_orphan(label):
                yield name

    def remove(self, container: str) -> None:
        with suppress(Fault):  # The engine, or another run's sweep, may have been quicker.
            self.call("rm", "--force", "--volumes", container)


def granted_network() -> str:
    return os.environ.get("ALICEBENCH_DOCKER_NETWORK") or "bridge"


def _announce(line: str) -> None:
    for listener in listeners:
        listener(line)
