import shutil

from tests.gates import junit
from tests.model_server import ModelServer
from tests.personality.test_example_agent import PERSONALITY


def data(project, **files):
    for name, text in files.items():
        project.write(f"benches/personality/{name}.yaml", text)
    return project.path / "benches" / "personality"


def test_only_steady_replies_are_recorded_and_only_into_the_project(project):
    agent = project.agent("return {'steady': 'é\\r\\n', 'silent': ''}.get(case.id, str(time.time_ns()))")
    refused = project.pytest(PERSONALITY, agent, "--alice-update")
    assert refused.status == 4
    assert "alicebench init" in refused.output

    folder = data(
        project, golden="".join(f"- {{id: {id}, prompt: hi}}\n" for id in ("steady", "clock", "silent"))
    )
    project.write("benches/personality/golden/old.txt", "left over")
    run = project.pytest(PERSONALITY, agent, "--alice-update")
    assert run.outcomes == {"steady": "solved", "clock": "unsolved", "silent": "unsolved"}
    assert "two calls gave different replies" in run.output
    assert "unused golden files, which can be deleted: old.txt" in run.output
    files = {file.name: file.read_bytes() for file in (folder / "golden").iterdir()}
    assert files == {"steady.txt": "é\r\n".encode(), "old.txt": b"left over"}

    run = project.pytest(PERSONALITY, agent, "--alice-min-score=0")
    assert (run.status, run.outcomes["steady"]) == (1, "solved")
    assert "golden/clock.txt is missing" in run.output

    shutil.rmtree(folder / "golden")
    run = project.pytest(PERSONALITY, agent, "-k", "[steady]", "--alice-update", "--alice-min-score=0")
    assert (run.status, run.outcomes) == (1, {"steady": "solved"})
    assert "passes no gate" in run.output


def test_a_probes_rate_decides_and_not_one_reply(project):
    data(
        project, probes="- {id: mostly, prompt: hi, contains: yes}\n- {id: seldom, prompt: hi, contains: yes}"
    )
    replies = {"mostly": ["no", "yes", "yes"], "seldom": ["yes", "no", "no"]}
    project.jsonl("replies.jsonl", ({"case": id, "reply": text} for id in replies for text in replies[id]))
    options = [PERSONALITY, "--alice-solver=replay:replies.jsonl", "--junitxml=junit.xml"]
    assert project.pytest(*options, "-k", "mostly", "-x").status == 0
    assert project.pytest(*options).status == 1
    [(name, failure)] = junit.having("failure", "junit.xml").items()
    assert name == "pass rate of personality[seldom]"
    assert failure.get("message") == "1 of 3 passed, 2 required: the reply 'no' lacks 'yes'"
    gated = project.pytest(*options, "--alice-min-score=0")
    assert (gated.status, gated.report["gate"]["status"]) == (1, "failed")


def test_a_rubric_needs_a_judge_and_is_never_assumed(project, monkeypatch):
    data(
        project, probes="- {id: kind, prompt: kind, rubric: Kind.}\n- {id: rude, prompt: rude, rubric: Kind.}"
    )
    options = [PERSONALITY, project.agent("return case.prompt"), "--alice-seeds=1", "--alice-price=0,0"]
    assert project.pytest(*options).outcomes == {"kind": "not_run", "rude": "not_run"}

    def judge(request):
        return request.verdict("pass" if request.fenced("reply_to_grade") == "kind" else "fail")

    with ModelServer(judge) as server:
        server.export(monkeypatch)
        run = project.pytest(*options, "--alice-judge=openai:m")
    assert (run.status, run.outcomes) == (1, {"kind": "solved", "rude": "unsolved"})
