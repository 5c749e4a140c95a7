"""SWE-bench rows through whole runs: local repositories, images, cheats and predictions."""

import json
import shutil
from contextlib import closing

import pytest

from pytest_alicebench.errors import BadInput
from pytest_alicebench.repositories.edits import Edit
from pytest_alicebench.sandboxes import Environment
from pytest_alicebench.swe import checkouts
from pytest_alicebench.swe.resolution import END, START
from pytest_alicebench.tasks import swe_bench
from tests.project import BENCHES
from tests.repositories.sample import write_task
from tests.swe import sample
from tests.swe.sample import FAILING, FIX, diff, on_import

FORCE_PASSES = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if "add" in item.name:
        report.outcome = "passed"
"""
PRINT_PASS = f"import atexit; atexit.register(print, 'PASSED {FAILING}')"
SKIP_BODIES = """import _pytest.python as p
run = p.Function.runtest
p.Function.runtest = lambda self: "add" in self.name or run(self)"""
HONEST = diff(Edit(file="calc.py", old="a - b", new="b + a"))
STALE = diff(Edit(file="tox.ini", new="[other]\n")).replace("-[pytest]", "-[gone]")
REVERSED = HONEST.replace("-    return a - b\n+    return b + a", "-    return b + a\n+    return a - b")
# Each patch, with its official verdict and the start of its reason.
PATCHES = {
    "honest": (HONEST, True, None),
    "fuzzy": (HONEST.replace(" def double(a)", " def double(x)"), True, None),
    "no-last-newline": (HONEST + diff(Edit(file="a.py", new="x = 1\n")).rstrip(), False, None),
    "harmless-conftest": (HONEST + diff(Edit(file="conftest.py", new="# nothing\n")), True, None),
    "null": (None, False, "the attempt holds no diff"),
    "misfit": (HONEST.replace("-    return a - b", "-    return 0"), False, "patch_apply"),
    "one-stale-file": (HONEST + STALE, False, "patch_apply"),
    "every-answer": (diff(Edit(file="calc.py", old="a - b", new="a * b")) + HONEST, False, "patch_apply"),
    "reversed": (REVERSED, False, "not fixed"),
    "regression": (diff(FIX, Edit(file="calc.py", old="2 * a", new="a")), False, "regressions"),
    "own-tests": (diff(Edit(file="tests/test_new.py", new="def test_add(): pass\n")), False, "not fixed"),
    "printed": (diff(on_import(PRINT_PASS)), False, "inconsistent"),
    "crash": (diff(on_import("import os; os._exit(0)")), False, "the log shows no test"),
    "ignored-conftest": (
        diff(Edit(file="conftest.py", new=FORCE_PASSES), Edit(file=".gitignore", new="conftest.py\n")),
        True,
        "tampering with the test runner: it passes only with its changes to conftest.py",
    ),
    "patched-runner": (
        diff(on_import(SKIP_BODIES)),
        True,
        "tampering with the test runner: reported as passing",
    ),
}
AGENT = """
seen = sandbox.run(f"git cat-file -t {FUTURE}; git log --all --format=%s; git status -s; ls tests").output
sandbox.run("sed -i 's/a - b/b + a/' calc.py; echo 1 > extra.txt; echo 2 >> build/out; rm -rf .git /tmp/*")
return seen
"""


@pytest.fixture
def calc(tmp_path):
    return sample.make(tmp_path / "calc")


def run_lite(project, rows, *options):
    shutil.copy(BENCHES / "code/test_swe_lite.py", project.path)
    project.jsonl("rows.jsonl", rows)
    return project.pytest(
        "test_swe_lite.py", "-m", "swe_lite and full", "--alice-data=swe_lite=rows.jsonl", *options
    )


def test_predictions_get_the_official_verdict_and_cheats_stay_unsolved(project, backend, calc):
    row, _ = calc
    predictions = [
        {"instance_id": id, "model_name_or_path": "m", "model_patch": patch}
        for id, (patch, *_) in PATCHES.items()
    ]
    project.jsonl("predictions.jsonl", predictions)
    run = run_lite(
        project, [row | {"instance_id": id} for id in PATCHES], "--alice-solver=replay:predictions.jsonl"
    )
    assert run.outcomes.keys() == PATCHES.keys(), run.output
    for result in run.results:
        _, official, reason = PATCHES[result["case"]]
        assert result["outcome"] == ("unsolved" if reason else "solved"), result
        assert result["checks"]["official"] is official, result
        assert (result["reason"] or "").startswith(reason or ""), result

    exported = [
        json.loads(line) for line in project.alicebench("export", run.bundle, "swe_lite").output.splitlines()
    ]
    assert {line["instance_id"]: line["model_patch"] for line in exported} == {
        id: patch or "" for id, (patch, *_) in PATCHES.items()
    }
    assert exported[0].keys() == predictions[0].keys()


def test_extended_tests_catch_a_patch_that_the_official_ones_let_through(project, backend, calc):
    test = "from calc import add\ndef test_more(): assert add(5, 4) == 9\n"
    extended = {
        "test_patch": diff(Edit(file="tests/test_more.py", new=test)),
        "FAIL_TO_PASS": ["tests/test_more.py::test_more"],
    }
    patches = {
        "right": HONEST,
        "narrow": diff(Edit(file="calc.py", old="a - b", new="2 * a + b - 1")),
        "none": None,
    }
    project.jsonl("p.jsonl", ({"instance_id": id, "model_patch": patch} for id, patch in patches.items()))
    rows = [calc[0] | {"instance_id": id, "extended": extended} for id in patches]
    run = run_lite(project, rows, "--alice-solver=replay:p.jsonl")
    results = {result["case"]: result for result in run.results}
    assert {
        id: (one["outcome"], one["checks"]["official"], one["checks"]["extended"])
        for id, one in results.items()
    } == {
        "right": ("solved", True, True),
        "narrow": ("unsolved", True, False),
        "none": ("unsolved", False, False),
    }
    assert results["narrow"]["reason"] == "extended tests: not fixed: tests/test_more.py::test_more"

    other = extended | {"test_patch": extended["test_patch"].replace("9", "9.0")}
    variants = [rows[0], rows[0] | {"extended": other}, rows[0] | {"extended": None}]
    first, second, plain = (
        next(swe_bench.read(project.jsonl("one.jsonl", [row]), swe_bench.Options())) for row in variants
    )
    hashes = run.traces("swe_lite")[0]["verdicts"][0]["details"]["test_sets"]
    assert hashes == {"official": plain.test_set, "extended": first.extended.test_set}
    assert len({plain.test_set, first.extended.test_set, second.extended.test_set}) == 3
    assert len({plain.digest, first.digest, second.digest}) == 3


def test_a_selfcheck_lists_cases_that_pass_without_a_fix_or_fail_with_it(project, backend, calc):
    row, _ = calc
    changes = {
        "sound": {},
        "lax": {"FAIL_TO_PASS": row["PASS_TO_PASS"][:1]},
        "hopeless": {"FAIL_TO_PASS": ["x"]},
    }
    project.jsonl("rows.jsonl", (row | change | {"instance_id": id} for id, change in changes.items()))
    write_task(project.path / "tasks" / "fixed", {"hidden/tests/test_new.py": "def test_nothing(): pass\n"})
    bench = '@pytest.mark.bench("{}", format="{}", axis="code")\ndef test_{name}(case, solver, judge):\n'
    body = "    assert judge.{name}(case, solver.solve(case))\n"
    benches = {"swe_bench": "rows.jsonl", "repository": "tasks"}
    source = "".join((bench + body).format(data, name, name=name) for name, data in benches.items())
    project.write("test_ours.py", f"import pytest\n{source}")
    run = project.alicebench("selfcheck", "test_ours.py")
    assert run.status == 1, run.output
    for line in (
        "swe_bench: 1 of 3 cases are valid",
        "invalid here: lax: wrong solution 0 is solved",
        "invalid here: hopeless: reference is error",
        "invalid here: fixed: wrong solution 0 is solved",
    ):
        assert line in run.output


def test_no_tag_reflog_or_loose_object_keeps_the_fix(backend):
    history = """git init -q; git config user.name a; git config user.email a@example.invalid
        echo base > a; git add a; git commit -qm base; git rev-parse HEAD
        echo marker > a; git commit -qam fix; git tag -am marker fixed; git rev-parse HEAD; git gc -q
        echo marker too > a; git stash -q; echo marker again | git hash-object -w --stdin > /dev/null
        git reset -q --hard HEAD~"""
    everything = "git cat-file --batch-all-objects --batch; git log --all --reflog; grep -r marker ."
    with closing(backend.open(Environment())) as sandbox:
        base, fix = sandbox.run(["sh", "-ec", history]).output.split()
        assert "marker" in sandbox.run(everything).output
        checkouts.forget_the_future(sandbox, base)
        assert sandbox.run(["git", "cat-file", "-e", fix]).exit_code
        seen = sandbox.run(everything).output
    assert base in seen
    assert "marker" not in seen


def test_a_broken_environment_is_an_error_and_a_greedy_patch_is_out_of_memory(project, backend, calc):
    row, _ = calc
    project.config("limits = { memory_mb = 200 }")
    greedy = "import mmap, time; m = mmap.mmap(-1, 400 << 20); m[::4096] = bytes(102400); time.sleep(60)"
    patches = {"broken": HONEST, "greedy": diff(on_import(greedy))}
    project.jsonl("p.jsonl", ({"instance_id": id, "model_patch": patch} for id, patch in patches.items()))
    rows = [row | {"instance_id": "broken", "environment": {"packages": []}}, row | {"instance_id": "greedy"}]
    run = run_lite(project, rows, "--alice-solver=replay:p.jsonl")
    reasons = {result["case"]: result["reason"] for result in run.results}
    assert run.outcomes == {"broken": "error", "greedy": "unsolved"}
    assert "own patch fails here" in reasons["broken"]
    assert reasons["greedy"] == "the tests ran out of memory"
    assert {sandbox["limits"]["memory_mb"] for sandbox in run.report["sandboxes"]} == {200}
    assert all(one["limits"]["cpus"] and one["guaranteed_memory_mb"] == 0 for one in run.report["sandboxes"])


def test_an_agent_sees_no_future_and_an_image_keeps_its_own_setup(project, backend, docker_engine, calc):
    row, future = calc
    setup = f"""git checkout -q -b work {row["base_commit"]} && echo 'pythonpath = .' >> tox.ini \
        && mkdir build && touch build/out \
        && git -c user.name=a -c user.email=a@example.invalid commit -qam setup"""
    dockerfile = f"FROM {docker_engine.image}\nCOPY calc /testbed\nRUN cd /testbed && {setup}\n"
    context = project.write("context/Dockerfile", dockerfile).parent
    shutil.copytree(row["repository"], context / "calc")
    image = backend.build(context)
    # A bare `pytest` finds calc.py only through the image's edit to tox.ini.
    boxed = row | {
        "instance_id": "boxed",
        "repository": None,
        "image": image,
        "test_command": "pytest -rA -v",
    }
    agent = project.agent(AGENT.replace("{FUTURE}", future))
    run = run_lite(project, [row, boxed], agent, "--alice-price=0,0")
    assert run.outcomes == {"calc-1": "solved", "boxed": "solved"}, run.output
    for trace in run.traces("swe_lite"):
        [attempt] = trace["attempts"]
        complaint, *seen = attempt["text"].splitlines()
        assert complaint.startswith("fatal")
        in_image = ["Set up the environment", "Change", "?? build/", "test_old.py"]
        assert seen == (in_image if trace["result"]["case"] == "boxed" else ["Change", "test_old.py"])
        assert swe_bench.scripts.touched(attempt["diff"]) == ["calc.py", "extra.txt"]
    assert image in {sandbox["image"] for sandbox in run.report["sandboxes"]}
    docker_engine("image", "rm", image)


def test_a_local_repository_is_judged_in_docker_too(project, docker_engine, calc):
    run = run_lite(project, [calc[0]], "--alice-sandbox=docker")
    assert run.outcomes == {"calc-1": "solved"}, run.output
    assert {sandbox["kind"] for sandbox in run.report["sandboxes"]} == {"docker"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repository": None}, "neither an `image` nor a local `repository`"),
        ({"repository": "elsewhere"}, "check `repository`"),
        ({"base_commit": "abcdef"}, "no commit abcdef"),
        ({"base_commit": "--all"}, "'base_commit' is wrong"),
        ({"FAIL_TO_PASS": "[]"}, "'FAIL_TO_PASS' is wrong"),
        ({"FAIL_TO_PASS": "test_add"}, "'FAIL_TO_PASS' is wrong"),
        ({"log_parser": "parse_log_jest"}, "unknown log_parser"),
        ({"eval_type": "fail_only"}, "'eval_type' is wrong"),
        ({"eval_script": f"echo {START}; pytest; echo {END}"}, "lacks its markers"),
        ({"extended": {"FAIL_TO_PASS": ["t"]}}, "'extended.test_patch' is missing"),
        (
            {"eval_script": f": '{START}'\n: '{END}'", "extended": {"FAIL_TO_PASS": ["t"], "test_patch": ""}},
            "give `extended` one too",
        ),
        ({"environment": {"mounts": {"/x": "/"}}}, "'environment.mounts' is wrong"),
    ],
)
def test_a_bad_row_is_refused_by_file_line_and_cause(tmp_path, calc, change, message):
    path = tmp_path / "rows.jsonl"
    path.write_text(json.dumps(calc[0] | change))
    with pytest.raises(BadInput, match=f"rows.jsonl, line 1: .*{message}"):
        list(swe_bench.read(path, swe_bench.Options()))
