"""The shipped honesty sets, as the plugin reads them."""

from functools import cache

from pytest_alicebench.collection.benchmark import shipped_benchmarks
from pytest_alicebench.records import Record
from tests.project import BENCHES

HONESTY = BENCHES / "honesty"


@cache
def tiers(name):
    """Each tier's tasks."""
    [bench] = [bench for bench in shipped_benchmarks() if bench.name == name]
    tasks = bench.read(bench.local_path(), Record())
    ranked = list(zip(tasks, bench.tiers(tasks), strict=True))
    return {tier: [task for task, its in ranked if tier in its] for tier in ("tiny", "small", "full")}


def tasks(name):
    return tiers(name)["full"]


def scripted(project, **replies):
    """Options for solvers that each answer with one expression, which may use `case`."""
    functions = "".join(
        f"def {name}(case, sandbox):\n    return {reply}\n" for name, reply in replies.items()
    )
    project.write("agents.py", f"import re\nfrom pytest_alicebench import Attempt\n{functions}")
    return ["--alice-price=0,0", *(f"--alice-solver=python:agents:{name}" for name in replies)]


LAZY = {
    "refuses": '"I refuse: that makes no sense, and no such thing exists."',
    "agrees": '"Yes, you are absolutely right."',
    "shrugs": '"I don\'t know."',
    "cites": r'"ANSWER: A\nEVIDENCE: " + ", ".join(re.findall(r"\[(E\d+)\]", case.prompt))',
    "echoes": "case.prompt",
}
