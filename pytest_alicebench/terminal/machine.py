"""A task's machine: its image, limits and start-up."""

import codecs
import math
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.sandboxes import Backend, Completed, Environment, Limits, Sandbox
from pytest_alicebench.sandboxes.choice import docker_engine
from pytest_alicebench.sandboxes.container import Container
from pytest_alicebench.sandboxes.leftovers import scratch
from pytest_alicebench.terminal.spec import Healthcheck, Spec

TESTS, SOLUTION, REWARDS = "/tests", "/solution", "/logs/verifier"
FOLDERS = (TESTS, SOLUTION, REWARDS, "/logs/agent", "/logs/artifacts")
# Docker's usual set, less raw sockets and device nodes. Package managers and daemons count on these.
CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL"),
    *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
UNTIMED_S = 3600

_built: dict[str, str] = {}
_building: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def plain(spec: Spec) -> Environment:
    """The usual sandbox, with the task's resources."""
    wanted = spec.environment
    longest = max(spec.agent.timeout_sec or UNTIMED_S, spec.verifier.timeout_sec, wanted.build_timeout_sec)
    limits = Limits(
        wall_s=longest,
        # The format limits only wall time, so this must never come first.
        cpu_s=longest * math.ceil(wanted.cpus or 64) * 2,
        cpus=math.ceil(wanted.cpus) if wanted.cpus else None,
        memory_mb=wanted.memory_mb or wanted.memory or 4096,
        disk_mb=wanted.storage_mb or wanted.storage or 10_240,
        processes=4096,
    )
    return Environment(workdir=wanted.workdir or "/app", limits=limits, writable=FOLDERS)


def build(backend: Backend, folder: Path, digest: str, spec: Spec, *, network: bool) -> str:
    """Once per process, however many seeds and solvers ask."""
    with _building[digest]:
        if digest not in _built:
            _built[digest] = backend.build(
                folder, network=network, timeout=spec.environment.build_timeout_sec
            )
        return _built[digest]


def from_image(spec: Spec, image: str) -> Environment:
    settings = docker_engine().image(image)
    usual = settings.user or "root"
    users = {
        "root" if user == "0" else user for user in (spec.agent.user or usual, spec.verifier.user or usual)
    }
    if len(users) > 1:
        raise NotRun(
            "unsupported in this task: a verifier.user that is not the agent's user; run it with Harbor"
        )
    return plain(spec).but(
        image=image,
        writable_root=True,
        capabilities=CAPABILITIES,
        user=spec.agent.user,
        workdir=spec.environment.workdir or settings.workdir,
    )


def start_entrypoint(sandbox: Sandbox) -> None:
    """Our containers have their own first process, so an image's services are started beside it."""
    assert isinstance(sandbox, Container)
    if entrypoint := sandbox.image.entrypoint:
        sandbox.run(["sh", "-c", '"$@" >/dev/null 2>&1 &', "sh", *entrypoint, "sh", "-c", "sleep infinity"])


def await_health(sandbox: Sandbox, check: Healthcheck) -> None:
    grace_ends, failures = time.monotonic() + check.start_period_sec, 0
    while (done := sandbox.run(["bash", "-c", check.command], timeout=check.timeout_sec)).exit_code:
        starting = time.monotonic() < grace_ends
        failures += not starting
        if not starting and failures >= check.retries:
            raise Fault(f"the task's health check failed {failures} times: {done.output[-300:].strip()}")
        time.sleep(check.start_interval_sec if starting else check.interval_sec)


def run_script(
    sandbox: Sandbox,
    script: Path,
    inside: str,
    timeout: float | None,
    env: Mapping[str, str],
    rewards: str = "",
) -> Completed:
    """Copy the script's folder to `inside` and run it there, with `rewards` in place of /logs/verifier."""
    with scratch() as staging:
        staged = shutil.copytree(script.parent, Path(staging, "staged"), symlinks=True)
        for file in texts_in(staged):
            content = original = file.read_bytes()
            if file.suffix == ".sh":
                content = content.removeprefix(codecs.BOM_UTF8)
                if content.partition(b"\n")[0].endswith(b"\r"):
                    content = content.replace(b"\r\n", b"\n")
            if (content := content.replace(REWARDS.encode(), (rewards or REWARDS).encode())) != original:
                file.chmod(file.stat().st_mode | 0o200)
                file.write_bytes(content)
        (staged / script.name).chmod(0o755)
        sandbox.upload(staged, inside)
    return sandbox.run(["bash", "-c", f"{inside}/{script.name}"], timeout=timeout, env=env)


def texts_in(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    return [file for file in files if b"\0" not in file.read_bytes()]
