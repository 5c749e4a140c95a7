"""The Docker sandbox: what a container is given, and what it is denied."""

import atexit
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.records import Data
from pytest_alicebench.sandboxes import Backend, Environment, Sandbox, packages, view
from pytest_alicebench.sandboxes.container import KEEPER_GROUP, Container, Launched
from pytest_alicebench.sandboxes.engine import OWNER_LABEL, Engine, Image, granted_network
from pytest_alicebench.sandboxes.leftovers import owner, scratch
from pytest_alicebench.sandboxes.shell import SYSTEM_PATH

USER = "1000:1000"
# Process 1, and the two that carry a command's output.
HELPERS = 3
# The `docker` command would copy these in from its own settings, passwords and all.
PROXIES = [f"{scheme}_proxy" for scheme in ("http", "https", "ftp", "all", "no")]
NO_PROXIES = dict.fromkeys([*PROXIES, *map(str.upper, PROXIES)], "")


def backend() -> Backend:
    if not (program := shutil.which("docker")):
        raise NotRun("Docker is not installed; see https://docs.docker.com/get-docker/")
    try:
        found = Engine(program)
        found.sweep()
    except Fault as error:
        raise NotRun(f"Docker does not answer ({error}); start it, or set DOCKER_HOST") from error
    if not (found.info.get("MemoryLimit") and found.info.get("PidsLimit")):
        raise NotRun("this Docker engine cannot limit memory and processes; enable those cgroup controllers")
    return Docker(found)


def base_image() -> str:
    """The default has git, and the host's version of Python, which the host's packages were built for."""
    return os.environ.get("ALICEBENCH_DOCKER_IMAGE") or "python:{}.{}-bookworm".format(*sys.version_info)


class Docker:
    kind = "docker"

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def open(self, environment: Environment) -> Sandbox:
        return self._start(environment)

    def launch(self, environment: Environment, command: Sequence[str]) -> subprocess.Popen[bytes]:
        with ExitStack() as on_failure:
            container = self._start(environment)
            on_failure.callback(container.close)
            process = Launched(container, command)
            on_failure.pop_all()
        return process

    def build(self, folder: Path, *, network: bool = False, timeout: float = 600) -> str:
        return self.engine.build(folder, f"--network={'default' if network else 'none'}", timeout=timeout)

    def describe(self, environment: Environment) -> Data:
        image = self._image(environment)
        return view.describe(environment, self._cpus(environment)) | {
            "kind": self.kind,
            "visible": [*environment.mounts],
            "writable": ["/"] if environment.writable_root else view.writable(environment),
            "image": image.digest,
            "user": _user(environment, image),
            "capabilities": environment.capabilities,
        }

    def _image(self, environment: Environment) -> Image:
        return self.engine.image(environment.image or base_image())

    def _cpus(self, environment: Environment) -> int:
        cores: int = self.engine.info["NCPU"]
        return min(environment.limits.cpus or cores, cores)

    def _start(self, environment: Environment) -> Container:
        image, limits = self._image(environment), environment.limits
        name, user = f"alicebench-{secrets.token_hex(8)}", _user(environment, image)
        options = {
            "name": name,
            "label": f"{OWNER_LABEL}={owner()}",
            "hostname": "sandbox",
            "log-driver": "none",
            "network": granted_network() if environment.network else "none",
            "cap-drop": "ALL",
            "security-opt": "no-new-privileges",
            "read-only": str(not environment.writable_root),
            "user": f"{user.partition(':')[0]}:{KEEPER_GROUP}",
            "workdir": environment.workdir if environment.writable_root else "/",
            "memory": f"{limits.memory_mb}m",
            "memory-swap": f"{limits.memory_mb}m",
            "pids-limit": limits.processes + HELPERS,
            "shm-size": f"{limits.disk_mb}m",
            "entrypoint": "/bin/sh",
        }
        run = ["run", "--interactive", "--rm", "--no-healthcheck"]
        run += [f"--{option}={value}" for option, value in options.items()]
        run += [f"--cpus={self._cpus(environment)}"] if limits.cpus else []
        # A backstop for background services, with room for process 1's own work.
        run += [f"--ulimit=cpu={limits.backstop_cpu_s}", f"--ulimit=fsize={limits.disk_mb << 20}"]
        run += ["--ulimit=core=0", *(f"--cap-add={capability}" for capability in environment.capabilities)]
        run += [f"--env={name}={value}" for name, value in _variables(environment, image).items()]
        run += [*_mounts(environment, user), image.id, "-s"]
        return Container(self.engine, environment, image, name, user, run)


def _user(environment: Environment, image: Image) -> str:
    return environment.user or ((image.user or "0") if environment.writable_root else USER)


def _has_python(environment: Environment) -> bool:
    return bool(environment.packages or not environment.image)


def _variables(environment: Environment, image: Image) -> dict[str, str]:
    variables = {} if environment.network else dict(NO_PROXIES)
    if not environment.writable_root:
        variables |= view.VARIABLES
    if _has_python(environment):
        variables["PATH"] = f"{packages.VENV}/bin:{image.path or SYSTEM_PATH}"
        variables["PYTHONPATH"] = str(packages.SITE)
    return variables | environment.env


def _mounts(environment: Environment, user: str) -> list[str]:
    folders = environment.writable if environment.writable_root else view.writable(environment)
    number = user.partition(":")[0]
    access = f"uid={number},mode=755" if number.isdigit() else "mode=1777"
    argv = [
        f"--tmpfs={view.inside(folder)}:exec,size={environment.limits.disk_mb}m,{access}"
        for folder in folders
        if folder != "/dev/shm"
    ]
    shown = {view.inside(path): source for path, source in (environment.mounts | environment.sockets).items()}
    if _has_python(environment):
        tree = packages.contents(environment.packages)
        shown |= {path: source for path, source in tree.items() if isinstance(source, Path)}
        shown[packages.VENV / "bin"] = _scripts(environment.packages)
    for path, source in shown.items():
        fields = ("type=bind", "readonly", f"source={view.mountable(source)}", f"target={path}")
        argv.append("--mount=" + ",".join('"{}"'.format(field.replace('"', '""')) for field in fields))
    return argv


@cache
def _scripts(requirements: tuple[str, ...]) -> Path:
    """The packages' commands, and `python`, for the image's own interpreter."""
    kept = scratch()
    folder = Path(kept.name)
    atexit.register(kept.cleanup)
    scripts = {"python": '#!/bin/sh\nexec python3 "$@"\n'}
    for path, text in packages.contents(requirements).items():
        if path.parent.name == "bin" and isinstance(text, str):
            scripts[path.name] = "#!/usr/bin/env python3\n" + text.partition("\n")[2]
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    folder.chmod(0o755)
    return folder
