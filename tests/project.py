"""A user's project in a temporary folder, driven through real pytest and alicebench processes."""

import json
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import zstandard

from tests import waiting
from tests.waiting import wait_until as wait_until

REPOSITORY = Path(__file__).parent.parent
BENCHES = REPOSITORY / "benches"
EXACT = "assert judge.exact(case, solver.solve(case))"


@dataclass
class Run:
    status: int
    output: str
    folder: Path | None = None

    @cached_property
    def report(self):
        assert (self.folder / "report.json").exists(), self.output
        return json.loads((self.folder / "report.json").read_text())

    @property
    def bundle(self):
        return self.folder / "bundle.tar.zst"

    @property
    def results(self):
        return self.report["results"]

    @property
    def outcomes(self):
        """Case to outcome, for runs of one solver and one seed."""
        return {result["case"]: result["outcome"] for result in self.results}

    def traces(self, bench):
        lines = (self.folder / "traces" / f"{bench}.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines]

    def members(self):
        """The bundle's files by name, read without our own code."""
        with zstandard.open(self.bundle) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            return {member.name: archive.extractfile(member).read() for member in archive}

    def score(self, name="overall", solver=None):
        [row] = [s for s in self.report["scores"] if s["name"] == name and solver in (None, s["solver"])]
        return row


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.runs = 0
        self.config("")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        # Python would take an edit of the same size, within the same second, for no edit.
        for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
            compiled.unlink()
        return path

    def jsonl(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def lines(self, name):
        return waiting.lines(self.path / name)

    def config(self, text):
        self.write("pyproject.toml", f"[tool.pytest.ini_options]\n[tool.alicebench]\n{text}\n")

    def bench(self, name="quiz", cases=3, body=EXACT, options='axis="agentic"', marks="", fixtures=""):
        """A benchmark whose case `cN` asks `qN` and expects `aN`."""
        self.jsonl(
            f"{name}.jsonl", ({"id": f"c{n}", "prompt": f"q{n}", "answer": f"a{n}"} for n in range(cases))
        )
        lines = "\n    ".join(body.strip().splitlines())
        self.write(
            f"test_{name}.py",
            f'import os, time, pytest\n@pytest.mark.bench("{name}.jsonl", {options})\n{marks}\n'
            f"def test_{name}(case, solver, judge, {fixtures}):\n    {lines}\n",
        )

    def agent(self, body):
        """The option that selects a Python solver with this body, which may use `wait_until` and `lines`."""
        lines = "\n    ".join(body.strip().splitlines())
        self.write(
            "agent.py",
            f"{Path(waiting.__file__).read_text()}import os\nfrom pytest_alicebench import Attempt, Usage\n"
            f"def solve(case, sandbox):\n    {lines}\n",
        )
        return "--alice-solver=python:agent:solve"

    def pytest(self, *args, out=None, timeout=600):
        self.runs += 1
        folder = out or self.path / f"out{self.runs}"
        options = ["-c", "pyproject.toml", "-p", "no:cacheprovider", f"--alice-out={folder}"]
        done = self.pytester.runpytest_subprocess(*options, *args, timeout=timeout)
        return Run(done.ret, "\n".join(done.outlines + done.errlines), folder)

    def start(self, *args, out):
        """pytest in the background, leading a process group of its own."""
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--alice-out={out}", *args]
        return subprocess.Popen(
            command,
            cwd=self.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def alicebench(self, *args, timeout=600):
        done = self.pytester.run(sys.executable, "-m", "pytest_alicebench", *args, timeout=timeout)
        return Run(done.ret, "\n".join(done.outlines + done.errlines))
