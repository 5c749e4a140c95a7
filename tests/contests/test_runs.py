import gzip
import json
import shutil

import pytest

from pytest_alicebench.data import datasets
from pytest_alicebench.records import Attempt, Trace
from pytest_alicebench.tasks.livecodebench import code_of, export
from tests.contests.problems import as_json, problem
from tests.project import BENCHES

pytestmark = pytest.mark.usefixtures("backend")
BENCH = (BENCHES / "code" / "test_livecodebench.py", "-m", "full")
RIGHT = "print(int(input()) + int(input()))"


def test_published_programs_get_their_official_verdicts(project, public_data):
    folder = public_data / "livecodebench"
    graded = folder / "o1-mini-2024-09-12.eval_all.json.gz"
    data = f"--alice-data=livecodebench={folder / 'rebuilt_3_rows.jsonl'}"
    run = project.pytest(*BENCH, data, f"--alice-solver=replay:{graded}")
    official = {row["question_id"]: row for row in json.loads(gzip.decompress(graded.read_bytes()))}
    assert len(run.results) == 3
    for case, outcome in run.outcomes.items():
        assert [outcome == "solved"] == official[case]["graded_list"]
    ours = {id: code_of(Attempt(text=row["output_list"][0])) for id, row in official.items()}
    # These two replies open and close their block twice, so the official harness finds no code.
    assert {id for id, row in official.items() if [ours[id]] != row["code_list"]} == {"3637", "abc384_g"}


@pytest.mark.parametrize("after", ["", "It prints:\n```\n3\n```", "```py\nprint(Solution().add(1, 2))\n```"])
@pytest.mark.parametrize("program", [RIGHT, "class Solution:\n    add = operator.add"])
def test_the_program_is_found_before_a_sample_run(program, after):
    assert code_of(Attempt(text=f"```python\n{program}\n```\n{after}".replace("\n", "\r\n"))) == program


def test_a_run_reports_its_window_cutoff_defects_and_mode(project):
    thirds = {"public_test_cases": as_json(("", "0.333333333")), "private_test_cases": "[]"}
    rows = [
        problem("too_old", "2023-12-31"),
        problem("first_day", "2024-01-01"),
        problem("abc343_a", "2024-03-01"),
        problem("thirds", "2024-03-02", **thirds),
        problem("corrupt", "2024-07-01", private_test_cases="eJxrYJmam8"),
        problem("empty", "2024-07-01", public_test_cases="[]", private_test_cases="[]"),
        problem("last_day", "2024-08-01", function="add"),
        problem("too_new", "2024-08-02"),
    ]
    programs = {"abc343_a": "print(3)", "thirds": "print(0.333333)", "last_day": "add = operator.add"}
    codes = {row["question_id"]: programs.get(row["question_id"], RIGHT) for row in rows}
    reply = "<think>```\nexit(input())\n```</think>```\nexit(1)\n```\nNo, rather:\n```python\n{}\n```"
    project.jsonl("rows.jsonl", rows)
    project.jsonl("replies.jsonl", ({"case": id, "reply": reply.format(code)} for id, code in codes.items()))
    solver = '[tool.alicebench.solvers.{}]\nkind = "replay"\ntarget = "replies.jsonl"\ncutoff = {}\n'
    project.config(
        'solver = ["old", "new"]\n'
        "[tool.alicebench.benches.livecodebench]\n"
        'start = 2024-01-01\nend = 2024-08-01\ncomparison = "tolerant"\n'
        + solver.format("old", "2024-03-01")
        + solver.format("new", "2024-08-01")
    )
    run = project.pytest(*BENCH, "--alice-data=livecodebench=rows.jsonl")
    assert run.outcomes == {
        **dict.fromkeys(["first_day", "thirds", "last_day"], "solved"),
        **dict.fromkeys(["corrupt", "empty"], "error"),
        "abc343_a": "unsolved",
    }
    for line in (
        "(old): up to the cutoff, 2024-03-01: 50.0 on 2 of 6 problems; after it: 50.0 on 4 of 6 problems",
        "(new): no problem is newer than the cutoff",
        "50.0 on 6 of 6 problems; without known defects, 60.0 on 5 of 6 problems. Defective: abc343_a",
    ):
        assert line in run.output
    assert list(run.score("livecodebench", "old")["by_label"]["window"]) == ["2024-H1", "2024-H2"]
    assert run.report["plan"]["benches"]["livecodebench"]["options"]["comparison"] == "tolerant"
    traces = [Trace(**trace) for trace in run.traces("livecodebench") if trace["result"]["solver"] == "old"]
    exported = [{"question_id": id, "code_list": [codes[id]]} for id in sorted(run.outcomes)]
    assert json.loads(export(traces)) == exported


def test_a_downloaded_copy_takes_any_window_but_no_changed_byte(project):
    folder = datasets.pin("livecodebench").path
    folder.mkdir(parents=True)
    rows = project.jsonl("test.jsonl", [problem("a"), problem("b", "2025-01-01")])
    copy = shutil.copy(rows, folder / rows.name)
    assert project.pytest(*BENCH, "--alice-solver=null").outcomes == {"a": "unsolved", "b": "unsolved"}
    project.config("[tool.alicebench.benches.livecodebench]\nstart = 2025-01-01")
    assert project.pytest(*BENCH).outcomes == {"b": "not_run"}
    copy.write_text(rows.read_text().replace('"eJ', '"eK', 1))
    changed = project.pytest(*BENCH)
    assert changed.status == 4
    assert "wrong hash" in changed.output
