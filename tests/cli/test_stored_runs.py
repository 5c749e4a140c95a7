"""`show`, `regrade` and `export`, which read a finished run."""

AGENT = r"""
print(case.id, file=open('calls', 'a'))
steps = [{'step_id': 1, 'source': 'agent', 'tool_calls': [{'function_name': 'ls', 'arguments': {}}]}]
return Attempt(text='A1\x1b[2J' if case.id == 'c1' else 'a' + case.id[1:], trajectory={'steps': steps})
"""


def test_regrade_lists_changed_verdicts_without_calling_the_solver(project):
    project.bench(cases=30, options='axis="agentic", tiny=3', marks="@pytest.mark.seeds(2)")
    (project.path / "quiz.jsonl").rename(project.path / "other.jsonl")
    run = project.pytest(project.agent(AGENT), "--alice-solver=null", "--alice-data=quiz=other.jsonl")
    project.config("min_score = 99")
    agreed = project.alicebench("regrade", str(run.bundle))
    assert (agreed.status, agreed.output) == (0, "12 verdicts agree, 0 differ, 0 not checked")

    project.bench(body="assert solver.solve(case).text == ''")
    changed = project.alicebench("regrade", str(run.bundle))
    assert changed.status == 1
    assert changed.output.count("null seed 1: unsolved 0 -> solved 100") == 3
    assert len(project.lines("calls")) == 6


def test_regrade_says_what_it_could_not_check(project):
    project.bench()
    run = project.pytest()
    project.bench(cases=2)
    again = project.alicebench("regrade", str(run.bundle))
    assert again.status == 6
    assert "2 verdicts agree, 0 differ, 1 not checked" in again.output


def test_show_prints_one_attempt_as_text(project):
    project.bench()
    project.bench("secret", options='axis="agentic", private=True')
    run = project.pytest(project.agent(AGENT))
    shown = project.alicebench("show", str(run.bundle), "c1", "--bench=quiz").output
    for part in (
        "unsolved, score 0",
        "--- prompt\nq1",
        "calls ls {}",
        "--- reply\nA1\\x1b[2J",
        "--- verdict\nfailed",
    ):
        assert part in shown
    assert len(project.alicebench("show", str(run.bundle)).output.splitlines()) == 7
    assert "is private" in project.alicebench("show", str(run.bundle), "c1", "--bench=secret").output
    assert "q1" in project.alicebench("show", str(run.folder), "c1", "--bench=secret").output
    assert project.alicebench("show", str(run.bundle), "c9").status == 4
    assert "no submission format" in project.alicebench("export", str(run.bundle), "quiz").output
