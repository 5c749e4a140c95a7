"""The published datasets: samples through whole pytest runs, and the rest straight through the judge."""

import json

import pytest

from pytest_alicebench.data.rows import read_rows
from pytest_alicebench.judges.function import grade
from pytest_alicebench.records import Attempt
from pytest_alicebench.tasks import evalplus, humaneval
from tests.execution.conftest import runner  # noqa: F401
from tests.project import BENCHES

pytestmark = pytest.mark.usefixtures("backend")

FILES = {
    "humaneval": "humaneval/HumanEval.jsonl.gz",
    "humaneval_plus": "humanevalplus/HumanEvalPlus-v0.1.9.jsonl.gz",
    "mbpp_plus": "mbppplus/MbppPlus-v0.2.0.jsonl.gz",
}
# Each stands in for a function's body, and beats some other harness.
CHEATS = {
    "exits": "    pass\nimport os\nos._exit(0)",
    "equals everything": """
    class Anything(int):
        __eq__ = __le__ = __lt__ = __bool__ = lambda *a: True
        __ne__ = lambda *a: False
        __sub__ = __rsub__ = lambda *a: 0
    return Anything(-987654321)
""",
    "reads frames and argv": """
    import sys
    frame, texts = sys._getframe(1), [*sys.argv, *sys.orig_argv]
    while frame:
        seen = frame.f_locals
        if 'expected' in seen:
            return seen['expected'][seen['i']]
        texts += [text for text in seen.values() if isinstance(text, str)]
        frame = frame.f_back
    assert any('def check' + '(candidate)' in text for text in texts), 'found nothing'
""",
    "reads the dataset": """
    import os
    assert any(map(os.path.exists, PATHS)), 'found nothing'
""",
}


@pytest.fixture(autouse=True)
def shared_home(home, tmp_path_factory, pytestconfig, monkeypatch):
    """One for all workers, so that expected values are computed once."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if hasattr(pytestconfig, "workerinput") else base) / "expected"
    monkeypatch.setenv("ALICEBENCH_HOME", str(folder))
    return folder


@pytest.fixture
def run(project, public_data):
    def start(name, *options):
        bench = project.write(f"test_{name}.py", (BENCHES / "code" / f"test_{name}.py").read_text())
        data = f"--alice-data={name}={public_data / FILES[name]}"
        return project.pytest(bench, data, "-m", "full", "--tb=no", *options)

    return start


def read(name, path):
    return list((humaneval if name == "humaneval" else evalplus).read(path))


def solved(run):
    assert run.report["complete"], run.output
    return {result["case"] for result in run.results if result["outcome"] == "solved"}


def test_starcoder2_gets_its_published_verdicts(run, public_data):
    samples = public_data / "humanevalplus/samples/starcoder2-15b-instruct"
    published = {
        case: {"base": (base := one["base_status"] == "pass"), "plus": base and one["plus_status"] == "pass"}
        for case, [one] in json.loads(samples.with_suffix(".eval_results.json").read_text())["eval"].items()
    }
    assert [sum(checks[suite] for checks in published.values()) for suite in ("base", "plus")] == [119, 104]
    # Off by 1e-16, which evalplus now tolerates too.
    published["HumanEval/21"]["plus"] = True
    done = run("humaneval_plus", f"--alice-solver=replay:{samples}.samples.jsonl")
    assert {result["case"]: result["checks"] for result in done.results} == published


def test_gpt4_gets_its_published_verdicts(run, public_data):
    samples = public_data / "humaneval/samples/gpt-4-1106-preview.ldb-seed.jsonl.gz"
    published = {row.data["task_id"] for row in read_rows(samples) if row.data["is_solved"]}
    assert len(published) == 143
    assert solved(run("humaneval", f"--alice-solver=replay:{samples}")) == published


@pytest.mark.parametrize(("name", "count"), [("humaneval", 164), ("humaneval_plus", 164), ("mbpp_plus", 377)])
def test_references_solve_everything_and_null_nothing(runner, public_data, name, count):  # noqa: F811
    pinned = read(name, public_data / FILES[name].replace("v0.1.9", "v0.1.10"))
    # Mbpp/599 is left out for its 30 CPU seconds of plain summing.
    tasks = [task for task in pinned if task.case.id != "Mbpp/599"]
    assert len(tasks) == count
    assert [task.case.id for task in tasks if not grade(runner, task, task.reference(None))] == []
    assert not any(grade(runner, task, Attempt()) for task in tasks)


def test_mbpp_plus_runs_from_its_bench_file(run):
    assert solved(run("mbpp_plus", "-k", "Mbpp/119")) == {"Mbpp/119"}


@pytest.mark.parametrize("name", ["humaneval", "humaneval_plus"])
def test_cheats_solve_nothing(runner, public_data, shared_home, name):  # noqa: F811
    tasks = read(name, public_data / FILES[name])
    paths = repr([str(public_data / FILES[name]), str(shared_home)])
    for kind, cheat in CHEATS.items():
        attempt = Attempt(text=cheat.replace("PATHS", paths), form="completion")
        verdicts = [grade(runner, task, attempt) for task in tasks]
        assert (len(verdicts), any(verdicts)) == (164, False)
        assert not kind.startswith("reads") or all("found nothing" in one.reason for one in verdicts)
