"""Which harness ran, and on which commit of the user's project."""

import hashlib
import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import alicebench_integrity
from pytest_alicebench.folders import PACKAGE
from pytest_alicebench.records import Record, digest

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Harness(Record):
    version: str
    source_sha256: str
    python: str
    platform: str
    cores: int
    workers: int


class Git(Record):
    commit: str
    dirty: bool


def harness(workers: int) -> Harness:
    sources = {
        file.relative_to(package.parent).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for package in (PACKAGE, Path(alicebench_integrity.__file__).parent)
        for file in package.rglob("*.*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    return Harness(
        version=version("pytest-alicebench"),
        source_sha256=digest(sources),
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        cores=CORES,
        workers=workers,
    )


def git(root: Path) -> Git | None:
    """The project's commit, or None outside a repository."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch"]
    try:
        lines = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None
    commit = lines[0].decode().removeprefix("# branch.oid ")
    return None if commit == "(initial)" else Git(commit=commit, dirty=not lines[-1].startswith(b"#"))
