"""Runs pytest-alicebench beside its peers on the same work, and prints the ratios.

Usage: python perf/peers.py --humaneval=FILE --humaneval-plus=FILE [--repeat=N] [WORKLOAD...]
Each tool gets its own environment. Ours runs with its defaults: sandboxed, journalled and signed.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from measure import Measurement, measure
from slow_model import SlowModel

REPOSITORY = Path(__file__).resolve().parent.parent
PACKAGES = {
    "ours": [str(REPOSITORY)],
    "inspect": ["inspect-ai==0.3.299", "openai"],
    "inspect-alone": ["inspect-ai==0.3.299"],
    "evalplus": ["evalplus==0.3.1"],
    "human-eval": ["human-eval==1.0.3"],
}
OUR_QUIZ = """
import pytest

def instant(case, sandbox):
    return "yes"

@pytest.mark.bench("quiz.jsonl", axis="agentic")
def test_quiz(case, solver, judge):
    assert judge.exact(case, solver.solve(case))
"""
INSPECT_QUIZ = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import exact
from inspect_ai.solver import generate, solver

@solver
def instant():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("instant", "yes")
        return state
    return solve

@task
def quiz(ask=False):
    cases = json_dataset("quiz.jsonl", FieldSpec(input="prompt", target="answer"))
    return Task(dataset=cases, solver=generate() if ask else instant(), scorer=exact())
"""
# The least that any pytest plugin could take: it only makes the calls.
BARE_CALLS = """
import os, threading, httpx2

def five_calls(replies):
    with httpx2.Client(verify=False, trust_env=False) as client:
        for _ in range(5):
            replies.append(client.post(os.environ["OPENAI_BASE_URL"], json={}).status_code)

def test_calls():
    replies = []
    threads = [threading.Thread(target=five_calls, args=[replies]) for _ in range(100)]
    for action in threading.Thread.start, threading.Thread.join:
        list(map(action, threads))
    assert replies == [200] * 500
"""
Row = tuple[str, str, str, str]


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.env = {"ALICEBENCH_HOME": f"{folder}/home", "XDG_CACHE_HOME": f"{folder}/cache"}
        self.env |= {"XDG_DATA_HOME": f"{folder}/data", "HF_HUB_OFFLINE": "1", "OPENAI_API_KEY": "unused"}
        self.installed: set[str] = set()
        (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")

    def tool(self, name: str, program: str) -> Path:
        home: Path = self.options.environments.resolve() / name
        if not home.exists():
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
        if name not in self.installed:
            subprocess.run([home / "bin/python", "-m", "pip", "install", "-q", *PACKAGES[name]], check=True)
            self.installed.add(name)
        return home / "bin" / program

    def median(self, *command: object, expect: str, before: Callable[[], object] = str) -> Measurement:
        """The first run gives the memory. A tool that fails is quick, so its output must hold `expect`."""
        runs = []
        for number in range(1 + self.options.repeat):
            before()
            runs.append(measure(command, self.folder, self.env, memory=not number))
            if expect not in " ".join(runs[-1].output.split()):
                raise SystemExit(f"{command[0]} did not print {expect!r}:\n{runs[-1].output[-3000:]}")
        first, *timed = runs
        return sorted(timed)[len(timed) // 2]._replace(megabytes=first.megabytes)

    def ours(self, *arguments: object, items: int) -> Measurement:
        return self.median(self.tool("ours", "pytest"), "-q", *arguments, expect=f"{items} passed")

    def inspect(self, *arguments: object) -> Measurement:
        command = [self.tool("inspect", "inspect"), "eval", "inspect_quiz.py", "--display=plain"]
        return self.median(*command, *arguments, expect="mean 1.000")

    def write(self, name: str, rows: Iterable[object]) -> None:
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def quiz(self, size: int) -> None:
        self.write(
            "quiz.jsonl", ({"id": f"q{n}", "prompt": f"Question {n}?", "answer": "yes"} for n in range(size))
        )
        (self.folder / "test_quiz.py").write_text(OUR_QUIZ)
        (self.folder / "inspect_quiz.py").write_text(INSPECT_QUIZ)

    def references(self, bench: str, data: Path, copies: int) -> list[object]:
        """Write the reference solutions as samples, and return our arguments for grading them."""
        tasks = map(json.loads, gzip.decompress(data.read_bytes()).splitlines())
        samples = [{"task_id": task["task_id"], "completion": task["canonical_solution"]} for task in tasks]
        self.write("samples.jsonl", samples * copies)
        measure([self.tool("ours", "alicebench"), "init"], self.folder, self.env)
        return [
            "benches",
            "-m",
            f"{bench} and full",
            f"--alice-data={bench}={data}",
            "--alice-solver=replay:samples.jsonl",
        ]


def compared(work: str, peer: str, theirs: Measurement, ours: Measurement) -> Row:
    ratio = f"{theirs.seconds / ours.seconds:.1f}x, {ours.megabytes / theirs.megabytes:.2f} of the memory"
    ours_cell, theirs_cell = (f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" for run in (ours, theirs))
    return work, ours_cell, f"{peer} {theirs_cell}", ratio


def w1(bench: Bench) -> Iterator[Row]:
    data = bench.options.humaneval.resolve()
    arguments = bench.references("humaneval", data, copies=10)
    call = "from human_eval.evaluation import evaluate_functional_correctness as grade\n"
    call += f"print('score', grade('samples.jsonl', [1], 2, 3.0, {str(data)!r})['pass@1'])"
    theirs = bench.median(bench.tool("human-eval", "python"), "-c", call, expect="score 1.0")
    for workers in 2, 0:
        ours = bench.ours(*arguments, "-n", workers, items=1640)
        yield compared(f"Grade 1,640 HumanEval samples, `-n {workers}`", "human-eval", theirs, ours)


def w2(bench: Bench) -> Iterator[Row]:
    bench.quiz(20_000)
    ours = bench.ours(
        "test_quiz.py", "--alice-solver=python:test_quiz:instant", "--alice-approve", items=20_000
    )
    yield compared("20,000 exact-match items", "Inspect", bench.inspect("--model=mockllm/model"), ours)


def w3(bench: Bench) -> Iterator[Row]:
    bench.quiz(500)
    server = SlowModel()
    bench.env |= {"OPENAI_BASE_URL": server.url, "LOCAL_BASE_URL": server.url, "LOCAL_API_KEY": "unused"}
    theirs = bench.inspect("--model=openai-api/local/slow", "-T", "ask=true", "--max-connections=100")
    print("Inspect:", server.counts(), file=sys.stderr)
    for workers in 0, 4:
        model = ["--alice-solver=openai:slow", "--alice-price=0,0", "--alice-concurrency=100"]
        ours = bench.ours("test_quiz.py", *model, "-n", workers, items=500)
        print(f"-n {workers}:", server.counts(), file=sys.stderr)
        yield compared(f"500 replies of 1 s, 100 at once, `-n {workers}`", "Inspect", theirs, ours)
    (bench.folder / "test_bare.py").write_text(BARE_CALLS)
    bare = bench.ours("test_bare.py", "-p", "no:alicebench", items=1)
    yield compared("The same calls from one plain test, with no plugin", "Inspect", theirs, bare)


def w4(bench: Bench) -> Iterator[Row]:
    data = bench.options.humaneval_plus.resolve()
    arguments = bench.references("humaneval_plus", data, copies=1)
    (bench.folder / "plus.jsonl").write_bytes(gzip.decompress(data.read_bytes()))
    bench.env["HUMANEVAL_OVERRIDE_PATH"] = str(bench.folder / "plus.jsonl")
    command = [
        bench.tool("evalplus", "evalplus.evaluate"),
        "humaneval",
        "--samples=samples.jsonl",
        "--parallel=2",
    ]
    # Both compute the expected values once, untimed.
    measure(command, bench.folder, bench.env)
    measure([bench.tool("ours", "pytest"), *arguments], bench.folder, bench.env)
    forget_verdicts = (bench.folder / "samples_eval_results.json").unlink
    theirs = bench.median(*command, expect="pass@1: 0.99", before=forget_verdicts)
    yield compared("HumanEval+, 164 references, warm", "evalplus", theirs, bench.ours(*arguments, items=164))


def footprint(bench: Bench) -> Iterator[Row]:
    def cpu(*arguments: str) -> float:
        command = [bench.tool("ours", "pytest"), "--help", *arguments]
        return measure(command, bench.folder, bench.env, memory=False).cpu_seconds

    def size(name: str) -> tuple[int, float]:
        home = bench.tool(name, "python").parent.parent
        [site] = home.glob("lib/*/site-packages")
        added = [
            path
            for path in site.iterdir()
            if not path.name.startswith(("pip", "setuptools", "pkg_resources"))
        ]
        files = (file for path in added for file in [path, *path.rglob("*")] if file.is_file())
        return sum(path.suffix == ".dist-info" for path in added), sum(map(os.path.getsize, files)) / 1e6

    # In pairs, since the machine's speed drifts by more than the difference.
    added = fmean(cpu() - cpu("-p", "no:alicebench") for _ in range(50))
    yield "Added to `pytest --help`", f"{added:.3f} CPU s", "", ""
    (count, ours), (their_count, theirs) = size("ours"), size("inspect-alone")
    cells = f"{count} packages, {ours:.0f} MB", f"Inspect {their_count} packages, {theirs:.0f} MB"
    yield "Installed size", *cells, f"{ours / theirs:.2f} of the size"


WORKLOADS = {work.__name__: work for work in (w1, w2, w3, w4, footprint)}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--humaneval", type=Path, required=True, help="HumanEval.jsonl.gz")
    parser.add_argument("--humaneval-plus", type=Path, required=True, help="HumanEvalPlus.jsonl.gz")
    parser.add_argument("--environments", type=Path, default=REPOSITORY / ".alicebench" / "peers")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args(arguments)
    print("| Work | pytest-alicebench | Peer | Ratio |\n|---|---|---|---|")
    for name in options.workloads:
        with tempfile.TemporaryDirectory() as folder:
            for row in WORKLOADS[name](Bench(options, Path(folder))):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
