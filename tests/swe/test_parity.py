"""Our reading of logs against the `swebench` package's, which lives in an environment of its own."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from pytest_alicebench.data import datasets
from pytest_alicebench.data.rows import read_rows
from pytest_alicebench.swe import logs
from pytest_alicebench.swe.resolution import resolve
from pytest_alicebench.tasks import swe_bench
from tests.swe.test_resolution import log_of

WORDS = [
    *logs.STATUSES,
    *[
        "XPASS",
        "ok",
        "OK",
        "F",
        "E",
        "FAIL",
        "FAIL: a",
        "ERROR: a",
        "skipped",
        "...",
        "...",
        "-",
        "",
        "___",
        "[2]",
    ],
    *["test_a", "t.py::f", "t.py::f[a", "b]", "t.py::f[/x/y]", "t.py::f[//x]z", "t.py:g", "[100%]", "\r"],
    *["\x1b[32mPASSED\x1b[0m", "f[MouseButton.LEFT]", "Internal Server Error: /x/\nok"],
    *["... Testing against Django installed in", "silenced).\nok", "... Internal Server Error: /"],
    "... System check identified no issues (0 silenced)\nok",
]


@pytest.fixture
def compare(require, tmp_path):
    python = os.environ.get("ALICEBENCH_TEST_SWEBENCH")
    require(python, "set ALICEBENCH_TEST_SWEBENCH to a Python that has swebench 5")

    def resolved_by_both(pairs):
        script = Path(__file__).with_name("official.py")
        env = {"HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "PYTHONUTF8": "1"}
        subprocess.run(
            [python, "-P", script], input=json.dumps(pairs).encode(), cwd=tmp_path, env=env, check=True
        )
        theirs = json.loads((tmp_path / "answers.json").read_text())
        for (row, log), (statuses, resolved, failures) in zip(pairs, theirs, strict=True):
            required = (json.loads(row[name]) for name in ("FAIL_TO_PASS", "PASS_TO_PASS"))
            ours = resolve(log, row["log_parser"], *required)
            assert (ours.statuses, ours.official) == (statuses, resolved), (row["log_parser"], log[:2000])
            if failures and row["instance_id"] != "made-up":
                assert [ours.unfixed, ours.regressions] == failures, row["instance_id"]
        return [resolved for _, resolved, _ in theirs]

    return resolved_by_both


def test_statuses_and_verdicts_equal_the_official_ones_on_real_logs(compare, public_data):
    folder = public_data / "swebench"
    lite = {row.data["instance_id"]: row.data for row in read_rows(folder / "SWE-bench_Lite.test.parquet")}
    gpt4, gold = (
        [
            (lite[row["instance_id"]], log_of(row["log"]))
            for row, _ in read_rows(folder / "runs" / run / "logs.jsonl.gz")
            if row["instance_id"] in lite
        ]
        for run in ("lite_20240402_sweagent_gpt4", "lite_gold")
    )
    resolved = compare(gpt4 + gold)
    assert (len(gpt4), len(gold)) == (283, 299)
    assert (sum(resolved[:283]), sum(resolved[283:])) == (54, 290)


def test_every_parser_equals_its_namesake_on_odd_logs(compare):
    chance, pairs = random.Random(0), []
    row = {"instance_id": "made-up", "image": "", "repo": "", "version": "", "eval_script": ""}
    for parser in sorted(logs.PARSERS.keys() - {"pytest"}) * 100:
        lines = [" ".join(chance.choices(WORDS, k=chance.randint(1, 4))) for _ in range(40)]
        tests = {
            name: json.dumps([chance.choice(["test_a", "t.py::f[a"])])
            for name in ("FAIL_TO_PASS", "PASS_TO_PASS")
        }
        graded = {"log_parser": parser, "eval_type": "pass_and_fail", **tests}
        pairs.append((row | graded, log_of(*lines, status=chance.randint(0, 1))))
    assert set(compare(pairs)) == {True, False}


@pytest.mark.parametrize(("name", "count"), [("Lite", 300), ("Verified", 500)])
def test_the_official_files_are_the_pinned_ones_and_show_solvers_only_the_issue(public_data, name, count):
    path = public_data / "swebench" / f"SWE-bench_{name}.test.parquet"
    tasks = list(swe_bench.read(path, swe_bench.Options()))
    assert (len(tasks), datasets.digest_of(tasks)) == (count, datasets.pin(f"swe_{name.lower()}").digest)
    assert {key for task in tasks for key in task.case.meta} == {"repo", "base_commit"}
    assert not any(task.environment.network or task.network for task in tasks)
