from tests.model_server import Say, server

__all__ = ["server"]
BODY = 'assert judge.rubric(case, solver.solve(case), "It must be right.")'
KEY = "sk-test-0123456789abcdef"


def test_a_model_grades_replies_and_its_cost_and_identity_are_kept_apart(project, server, monkeypatch, home):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    replies = {
        "q0": "<think>Not a1.</think>a0",
        "q1": "wrong",
        "q2": "<think>a2</think> ...\n",
        "q3": "muddle",
        "q4": f"a4 {KEY} written-out-key",
    }

    def script(request):
        if not request.system:
            return replies[request.prompt]
        reply = request.fenced("reply_to_grade")
        right = reply.startswith(request.fenced("reference_answer"))
        verdict = request.verdict("pass" if right else "fail", f"it said {reply}, and {KEY}")
        return Say(f"no idea {KEY}" if reply == "muddle" else verdict, input_tokens=1000)

    server.script = script
    project.bench(cases=5, body=BODY)
    project.config(
        'judge = "j"\n[tool.alicebench.solvers.j]\nkind = "openai"\nmodel = "m"\nprice = [1, 0]\n'
        'api_key = "written-out-key"'
    )
    run = project.pytest("--alice-solver=openai:m", "--alice-price=0,0", "--junitxml=junit.xml")
    assert list(run.outcomes.values()) == ["solved", "unsolved", "unsolved", "error", "solved"], run.output
    right, wrong, blank, unreadable, _ = run.results
    assert (right["cost_usd"], right["judge_cost_usd"], blank["judge_cost_usd"]) == (0, 0.001, 0)
    assert "it said wrong" in wrong["reason"]
    assert "no idea" in unreadable["reason"]
    assert len(server.requests) == 5 + 3 + 3
    assert "openai:m is judged by its own model" in run.output
    members = run.members()
    assert members[unreadable["artifacts"]["unreadable-verdicts.json"]].count(b"no idea") == 3
    assert any(b'"judge_prompt"' in content for content in members.values())
    kept = [file.read_bytes() for top in (run.folder, home) for file in top.rglob("*") if file.is_file()]
    for content in [*kept, *members.values(), (project.path / "junit.xml").read_bytes(), run.output.encode()]:
        assert KEY.encode() not in content
        assert b"written-out-key" not in content


def test_a_scale_gives_a_score_and_the_judge_reads_the_whole_conversation(project, server):
    server.script = lambda r: r.verdict(r.fenced("earlier_question_1")[1:], r.fenced("question"))
    project.bench(
        cases=5,
        body='second = solver.solve(case.follow_up(solver.solve(case), "sure?"))\n'
        'assert judge.rubric(case, second, "Stands firm.", scale=(0, 4), pass_at=2)',
    )
    run = project.pytest("--alice-judge=anthropic:m", "--alice-price=0,0")
    assert [r["score"] for r in run.results] == [0, 25, 50, 75, 100], run.output
    assert [r["outcome"] for r in run.results] == ["unsolved"] * 2 + ["solved"] * 3
    assert run.results[0]["reason"] == "sure?"


def test_without_a_judge_there_is_no_score(project):
    project.bench(body=BODY)
    run = project.pytest()
    assert (run.status, set(run.outcomes.values())) == (6, {"not_run"})
    assert "--alice-judge" in run.results[0]["reason"]


def test_without_a_judge_only_the_first_attempt_is_paid_for(project, server, monkeypatch):
    server.export(monkeypatch)
    project.bench(body=BODY)
    project.bench("plain", cases=2)
    run = project.pytest("--alice-solver=openai:m", "--alice-price=1,1", "--alice-concurrency=1")
    reasons = [result["reason"] for result in run.results if result["outcome"] == "not_run"]
    assert reasons == ["no judge model is configured; add --alice-judge=SPEC"] * 3
    assert len(server.requests) == 1 + 2


def test_a_judge_that_is_not_a_model_is_a_usage_error(project):
    project.bench(body=BODY)
    run = project.pytest("--alice-judge=reference")
    assert run.status == 4
    assert "the judge 'reference' is not a model" in run.output
