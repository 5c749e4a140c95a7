import pytest

from pytest_alicebench.scoring.scores import all_scores
from tests.scoring.runs import run_of


def by_name(plan, results):
    return {score.name: score for score in all_scores(plan, results)}


def test_scores_are_successive_means():
    benches = {"big": [[100]] * 9 + [[0]], "little": [[0], [100]], "other": [[20]]}
    scores = by_name(*run_of(benches, axes={"other": "visual"}))
    assert {name: score.score for name, score in scores.items()} == {
        "big": 90,
        "little": 50,
        "code": 70,
        "other": 20,
        "visual": 20,
        "overall": 45,
    }
    assert scores["overall"].pass_at_k == {"1": 0.35}


def test_weights():
    plan, results = run_of(
        {"a": [[100]], "b": [[0]], "apart": [[0]], "c": [[0]]}, {"c": "visual"}, {"a": 3, "apart": 0}
    )
    scores = by_name(plan.but(axis_weights={"code": 4}), results)
    assert (scores["apart"].score, scores["code"].score, scores["overall"].score) == (0, 75, 60)


def test_repeats_of_a_case_are_one_cluster():
    once = by_name(*run_of({"a": [[100]] * 7 + [[0]] * 3}))["a"]
    five_times = by_name(*run_of({"a": [[100] * 5] * 7 + [[0] * 5] * 3}))["a"]
    assert five_times.ci95 == once.ci95
    assert (once.seed_stdev, five_times.seed_stdev) == (None, 0)
    assert by_name(*run_of({"a": [[100]] * 164}))["a"].ci95 == pytest.approx((97.7, 100), abs=0.05)


def test_deviation_over_seeds():
    score = by_name(*run_of({"a": [[100, 0, 100], [100, 0, 0]]}))["a"]
    assert (score.seed_mean, score.seed_stdev) == (50, 50)
    assert "5" not in score.pass_at_k


def test_cases_with_unequal_numbers_of_seeds_add_no_deviation():
    scores = by_name(*run_of({"mixed": [[100]] * 4 + [[0] * 3], "once": [[100]]}))
    assert (scores["mixed"].seed_mean, scores["mixed"].seed_stdev) == (80, 0)
    assert (scores["overall"].seed_mean, scores["overall"].seed_stdev) == (90, 0)


def test_a_penalty_takes_one_seeds_score_down_to_zero_at_most():
    plan, (first, *rest) = run_of({"a": [[0, 100], [50, 100]], "b": [[100, 100]]})
    scores = by_name(plan, [first.but(penalty=80), *rest])
    assert (scores["a"].seed_mean, scores["overall"].seed_mean) == (50, 75)
