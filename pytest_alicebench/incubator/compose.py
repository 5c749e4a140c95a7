"""The compose file of one stack: what its services are given, and what they are denied."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pytest_alicebench.errors import BadInput
from pytest_alicebench.incubator.profile import Service
from pytest_alicebench.records import Data
from pytest_alicebench.sandboxes.docker import NO_PROXIES, USER
from pytest_alicebench.sandboxes.engine import OWNER_LABEL, Engine
from pytest_alicebench.sandboxes.leftovers import owner
from pytest_alicebench.solvers.replies import fill

MODEL_PORT, TOOLS_PORT = 8000, 8001
MODEL_URL, TOOLS_URL = f"http://gateway:{MODEL_PORT}", f"http://gateway:{TOOLS_PORT}"
GATEWAY = Service(cpus=1, mem_limit="128m", pids_limit=64)
FILE_BYTES = 1 << 30
HARDENING = {"cap_drop": ["ALL"], "security_opt": ["no-new-privileges"], "read_only": True}
# An internal network alone still lets containers reach the host, at the bridge's own address.
NETWORK = {"internal": True, "driver_opts": {"com.docker.network.bridge.inhibit_ipv4": "true"}}


@cache
def program(docker: str) -> tuple[str, ...]:
    """Compose, as a plugin or on its own. Version 1 cannot wait for health checks."""
    for argv in (docker, "compose"), (shutil.which("docker-compose") or docker,):
        if b"--wait-timeout" in subprocess.run([*argv, "up", "--help"], capture_output=True).stdout:
            return argv
    raise BadInput("the incubator needs Compose 2.17 or later; see https://docs.docker.com/compose/install/")


@dataclass(frozen=True)
class Blueprint:
    """What all the stacks of one solver have in common. Every service has its image by now."""

    engine: Engine
    services: Mapping[str, Service]
    port: int
    # Where the agent sees its data folder.
    mount: str

    @property
    def host_user(self) -> str:
        """The host's user, as a container must name it."""
        rootless = "name=rootless" in (self.engine.info.get("SecurityOptions") or ())
        return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"

    @property
    def user(self) -> str:
        """Files that the agent writes belong to the host's user, unless that is root."""
        return self.host_user if os.getuid() else USER

    def cpus(self, service: Service) -> float:
        return float(min(service.cpus, self.engine.info["NCPU"]))

    def describe(self) -> Data:
        services = {
            name: service.model_dump(include={"mem_limit", "pids_limit", "tmpfs"})
            | {"cpus": self.cpus(service), "image": self.engine.image(service.image or "").digest}
            for name, service in self.services.items()
        }
        return {"kind": "incubator", "services": services, "network": "internal", **HARDENING}

    def file(self, data: Path, doors: Path, gateway: Path | None, placeholders: Mapping[str, str]) -> str:
        services = {name: self.hardened(service) for name, service in self.services.items()}
        agent, door = services["agent"], services["gateway"]
        agent["volumes"] = [bound(data, self.mount)]
        agent |= {key: fill(agent[key], placeholders) for key in agent.keys() & {"environment", "command"}}
        agent["depends_on"] = {
            name: {"condition": "service_healthy" if service.healthcheck else "service_started"}
            for name, service in self.services.items()
            if name not in ("agent", "gateway")
        }
        # Only this service sees the sockets, so the agent cannot swap one for a link.
        door["volumes"] = [bound(doors, "/doors"), *([bound(gateway, "/model.sock")] if gateway else [])]
        door["user"] = self.host_user
        door["entrypoint"] = [
            *("python3", "-I", "-c", Path(__file__).with_name("door.py").read_text("utf-8")),
            *("/doors/agent.sock", f"agent:{self.port}"),
            *(f"0.0.0.0:{MODEL_PORT}", "/model.sock"),
            *(f"0.0.0.0:{TOOLS_PORT}", "/doors/tools.sock"),
        ]
        network = NETWORK | {"labels": {OWNER_LABEL: owner()}}
        # Compose would fill in $NAME from the host's environment.
        document = {"services": services, "networks": {"default": network}}
        return json.dumps(document, ensure_ascii=False).replace("$", "$$")

    def hardened(self, service: Service) -> dict[str, Any]:
        return {
            "healthcheck": {"disable": True},
            **service.model_dump(exclude_none=True),
            **HARDENING,
            "image": self.engine.image(service.image or "").id,
            "labels": {OWNER_LABEL: owner()},
            "user": self.user,
            "cpus": self.cpus(service),
            "memswap_limit": service.mem_limit,
            "ulimits": {"fsize": FILE_BYTES},
            "tmpfs": [f"{folder}:exec,mode=1777" for folder in dict.fromkeys(["/tmp", *service.tmpfs])],
            "environment": NO_PROXIES | {"HOME": "/tmp", **service.environment},
            # Older engines pass unknown names on to the host's resolver, even from an internal network.
            "dns": ["127.0.0.1"],
            "logging": {"driver": "json-file", "options": {"max-size": "1m"}},
        }


def bound(source: Path, target: str) -> dict[str, str]:
    return {"type": "bind", "source": str(source), "target": target}
