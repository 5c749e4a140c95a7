import random

import pytest

from pytest_alicebench.plan import Baseline, Gates
from pytest_alicebench.provenance import Harness
from pytest_alicebench.scoring.gates import decide
from pytest_alicebench.scoring.paired import compare
from pytest_alicebench.scoring.sides import Side
from pytest_alicebench.solvers import Identity
from tests.scoring.runs import run_of

BASELINE = Baseline(fingerprint="", signer="", commit=None)
HARNESS = Harness(version="1", source_sha256="", python="", platform="", cores=2, workers=1)


def side(benches, each=None, **gates):
    plan, results = run_of(benches)
    results = [result.but(**each or {}) for result in results]
    return Side(plan.but(gates=Gates(baseline=BASELINE, **gates)), results, "alice")


def solving(solved, of):
    return {"quiz": [[100]] * solved + [[0]] * (of - solved)}


def gate(before, after):
    return decide([after], [], [], {"alice": compare(before, after)})


def test_the_interval_of_a_change_holds_only_possible_changes():
    [change] = compare(side({"quiz": [[0], [100]]}), side({"quiz": [[100], [0]]})).benches
    assert change.ci95 == (-100, 100)


@pytest.mark.parametrize(
    ("benches", "rate", "least", "most"), [(1, 0.7, 0.02, 0.05), (5, 0.7, 0.02, 0.05), (1, 0.55, 0.9, 1)]
)
def test_false_alarms_are_rare_and_a_real_drop_is_caught(benches, rate, least, most):
    shape = side({f"b{n}": [[100] * 3] * (100 // benches) for n in range(benches)})
    outcomes = [(result, result.but(outcome="unsolved", score=0)) for result in shape.results]
    chance = random.Random(0)

    def run(rate):
        return Side(shape.plan, [pair[chance.random() >= rate] for pair in outcomes], "alice")

    tripped = sum(gate(run(0.7), run(rate)).status == "failed" for _ in range(2000)) / 2000
    print(f"tripped in {tripped:.2%}")
    assert least <= tripped <= most


def test_repeats_of_a_case_are_one_piece_of_evidence():
    [change] = compare(
        side({"quiz": [[100] * 5] * 10}), side({"quiz": [[0] * 5] * 2 + [[100] * 5] * 8})
    ).benches
    assert (change.cases, change.p_worse, change.finding) == (10, 0.25, "no clear change")


def test_cases_that_move_or_flip_are_named():
    before = side({"quiz": [[100, 100], [0, 0], [100, 0], [100, 100]]})
    [change] = compare(before, side({"quiz": [[100, 0], [100, 100], [0, 100], [100, 100]]})).benches
    assert [(moved.case, moved.before, moved.after) for moved in change.regressed] == [("c0", 100, 50)]
    assert [moved.case for moved in change.improved] == ["c1"]
    assert change.flaky == ("c0", "c2")


@pytest.mark.parametrize(
    ("was", "now", "of", "finding", "too_small"),
    [
        (3, 2, 3, "no clear change", True),
        (3, 1, 3, "collapsed", True),
        (4, 2, 4, "collapsed", True),
        (1, 0, 3, "no clear change", True),
        (6, 3, 6, "collapsed", False),
        (20, 16, 20, "no clear change", False),
        (20, 15, 20, "worse", False),
        (15, 20, 20, "better", False),
    ],
)
def test_findings(was, now, of, finding, too_small):
    found = gate(side(solving(was, of)), side(solving(now, of)))
    [change] = found.comparisons["alice"].benches
    assert (change.finding, change.too_small) == (finding, too_small)
    assert (found.status == "failed") == (finding in ("worse", "collapsed"))


def test_the_correction_raises_the_bar_and_a_gain_elsewhere_hides_no_loss():
    before = side(solving(20, 20) | {"other": [[0]] * 20})
    for now, status in (15, "passed"), (14, "failed"):
        assert gate(before, side(solving(now, 20) | {"other": [[100]] * 20})).status == status


def test_a_tolerance_excuses_only_a_loss_within_it():
    before = side(solving(100, 100))
    assert gate(before, side(solving(94, 100), tolerance=6)).status == "passed"
    assert gate(before, side(solving(93, 100), tolerance=6)).status == "failed"


@pytest.mark.parametrize(
    ("limit", "within", "over"),
    [
        ({"max_cost_usd": 0.3}, {"cost_usd": 0.05}, {"cost_usd": 0.06}),
        ({"max_cost_usd": 9}, {"cost_usd": 1}, {"cost_usd": None}),
        ({"max_latency_s": 2}, {"duration_s": 2}, {"duration_s": 2.1}),
        ({"max_cost_ratio": 1.5}, {"cost_usd": 1.5}, {"cost_usd": 1.6}),
        ({"max_cost_ratio": 1.5}, {"cost_usd": 0}, {"cost_usd": None}),
        ({"max_latency_ratio": 2}, {"duration_s": 2}, {"duration_s": 3}),
    ],
)
def test_limits_on_cost_and_latency(limit, within, over):
    before = side(solving(3, 3), {"cost_usd": 1, "duration_s": 1})
    statuses = [
        gate(before, side({"quiz": [[100, 100]] * 3}, each, **limit)).status for each in (within, over)
    ]
    assert statuses == ["passed", "failed"]


def test_each_difference_between_runs_is_named():
    plan, results = run_of(solving(3, 3))
    quiz = plan.benches["quiz"]

    def mismatches(harness=HARNESS, bench=quiz, **changes):
        after = Side(plan.but(**{"benches": {"quiz": bench}} | changes), [], "alice", harness)
        return " ".join(compare(Side(plan, results, "alice", HARNESS), after).mismatches)

    def with_case(name, like):
        return quiz.but(cases=quiz.cases | {name: quiz.cases[like]}, data=quiz.data.but(sha256="new"))

    assert mismatches() == mismatches(bench=with_case("added", "c0")) == ""
    assert "data of cases changed (c1)" in mismatches(bench=with_case("c1", "c0"))
    assert "missing (c1, c2)" in mismatches(bench=quiz.but(cases={"c0": quiz.cases["c0"]}))
    assert "quiz is missing" in mismatches(benches={})
    assert "test.py, which judges it" in mismatches(bench=quiz.but(file_sha256="new"))
    assert "options" in mismatches(bench=quiz.but(options={"strict": False}))
    assert "judges changed from none to j" in mismatches(judges=(Identity(name="j", kind="openai"),))
    assert "version 1 to 2" in mismatches(harness=HARNESS.but(version="2"))


def test_other_resources_warn_but_stop_nothing():
    plan, results = run_of(solving(3, 3))
    small, large = (
        Side(plan, results, "alice", HARNESS, [{"limits": {"memory_mb": n}}]) for n in (2048, 8192)
    )
    found = compare(small, large)
    assert found.mismatches == ()
    [warning] = found.cautions
    assert "memory_mb changed from 2048 to 8192" in warning
    [warning] = compare(small, Side(plan.but(limits={"wall_s": 5}), results, "alice")).cautions
    assert "wall_s changed from the default to 5" in warning
