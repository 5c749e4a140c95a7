import pytest


@pytest.mark.parametrize(("options", "listed"), [((), 2), (("-n", "2"), 2), (("-v",), 5)])
def test_an_error_that_many_items_share_is_printed_once_and_counted_for_each(project, options, listed):
    project.bench(cases=5)
    agent = project.agent("raise OSError('it is odd' if case.id == 'c3' else 'it is down')")
    run = project.pytest(agent, "--junitxml=junit.xml", *options)
    assert run.output.count("ERROR at call") == run.output.count("\nERROR test_quiz.py") == listed
    assert ("4 items have this error" in run.output) == (listed == 2)
    assert "5 errors in" in run.output
    assert (project.path / "junit.xml").read_text().count("<error") == 5


def test_a_failed_gate_says_why_its_cases_went_unsolved_also_after_a_merge(project):
    project.bench(cases=7)
    gated = project.agent("return 'a0'"), "--alice-min-score=50"
    whole = project.pytest(*gated, "--alice-seeds=2")
    shards = [str(project.pytest(*gated, f"--alice-shard={n}/2").folder) for n in (1, 2)]
    merged = project.alicebench("merge", *shards, "--out=merged")
    for run, folder in ((whole, "out1"), (merged, "merged")):
        assert "Gate: failed" in run.output
        assert "Unsolved, the first 5 of 6:\n  quiz c1: expected 'a1', got 'a0'\n  quiz c2" in run.output
        assert f"alicebench show {folder} CASE" in run.output
    assert "expected 'a6', got 'a0'" in project.alicebench("show", "merged").output
