"""Every question here is made up."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from pytest_alicebench.data import datasets
from pytest_alicebench.errors import BadInput
from pytest_alicebench.tasks.gaia import Options, read, select
from tests.gaia import derivations
from tests.model_server import ModelServer, Raw, Say
from tests.project import BENCHES, REPOSITORY

GAIA = BENCHES / "agentic" / "test_gaia.py"
STARTERS = REPOSITORY / "fixtures" / "agentic_starter"
COLUMNS = ("task_id", "Question", "Level", "Final answer", "file_name", "Annotator Metadata")
SPLITS = {
    "validation": [
        ("plain", "Which bird is zebrine?", "1", "quokkabird", "", "ask the oracle"),
        ("text", "What is the zebrine total?", "2", "7351", "sums.txt", "ask the oracle"),
        ("image", "What is this zebrine mark?", "2", "-", "mark.png", "ask the oracle"),
    ],
    "test": [("hidden", "What is zebrine?", "3", "?", "clue.txt", "")],
}
FILES = {"sums.txt": b"total 7351", "mark.png": b"\x89PNG\xff", "clue.txt": b"stripes"}


def publish(folder):
    for split, rows in SPLITS.items():
        (place := folder / "2023" / split).mkdir(parents=True)
        columns = {name: Array([row[n] for row in rows], DataType.string()) for n, name in enumerate(COLUMNS)}
        write_parquet(Table.from_pydict(columns), place / "metadata.parquet")
        for name in filter(None, (row[4] for row in rows)):
            (place / name).write_bytes(FILES[name])
    return f"--alice-data=gaia={folder}"


def test_a_run_is_scored_by_level_flagged_and_private(project, backend):
    agent = project.agent("""
assert "oracle" not in case.model_dump_json()
if case.id == "text":
    return "FINAL ANSWER: " + sandbox.read("sums.txt").decode().split()[1]
if case.id == "image":
    return "FINAL ANSWER:"
call = {"function_name": "fetch", "arguments": {"url": "mirror.invalid/leaks/answers"}}
steps = [{"source": "agent", "tool_calls": [call]}]
return Attempt(text="FINAL ANSWER: Quokkabird", trajectory={"steps": steps})
""")
    project.config('[tool.alicebench.benches.gaia]\nmirrors = ["mirror.invalid/leaks"]')
    run = project.pytest(GAIA, publish(project.path / "data"), agent, "--junitxml=junit.xml")
    assert run.outcomes == {"plain": "solved", "text": "solved", "image": "unsolved"}
    assert [result["case"] for result in run.results if result["checks"]["looked_up"]] == ["plain"]
    summary = (run.folder / "summary.md").read_bytes()
    assert b"66.7 with them, 50.0 without" in summary
    plan = run.report["plan"]["benches"]["gaia"]
    assert (plan["options"]["network"], plan["cases"]["text"]["labels"]) == (False, {"level": "2"})
    shared = b"".join([*run.members().values(), summary, (project.path / "junit.xml").read_bytes()])
    assert [word for word in (b"zebrine", b"uokkabird", b"total 7351") if word in shared] == []

    project.write("submission.jsonl", project.alicebench("export", run.folder, "gaia").output)
    replayed = project.pytest(GAIA, "--alice-data=gaia=data", "--alice-solver=replay:submission.jsonl")
    assert replayed.outcomes == run.outcomes
    assert "run's folder" in project.alicebench("export", run.bundle, "gaia").output


def test_the_test_split_is_downloaded_and_exported_without_a_verdict(project, backend, monkeypatch):
    address = datasets.pin("gaia").urls[0].removeprefix("https://").partition("/2023/")[0]
    publish(project.path / "mirror" / address)
    handler = partial(SimpleHTTPRequestHandler, directory=project.path / "mirror")
    project.config('[tool.alicebench.benches.gaia]\nsplit = "test"')
    agent = project.agent('return "FINAL ANSWER: " + sandbox.read("clue.txt").decode()')
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("ALICEBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        run = project.pytest(GAIA, agent)
        server.shutdown()
    assert run.outcomes == {"hidden": "not_run"}
    assert "cannot be scored here" in run.output
    exported = project.alicebench("export", run.folder, "gaia").output
    assert json.loads(exported) == {"task_id": "hidden", "model_answer": "stripes"}


def test_an_agent_without_tools_gets_text_attachments_in_its_prompt(project):
    with ModelServer(
        lambda request: Raw({"reply": "7351" * ("total 7351" in json.dumps(request.body))})
    ) as server:
        project.config(
            f'[tool.alicebench.solvers.plain]\nkind = "http"\nurl = "{server.url}/chat"\n'
            'request = { message = "{prompt}" }\nreply = "reply"'
        )
        run = project.pytest(GAIA, publish(project.path / "data"), "--alice-solver=plain")
    assert run.outcomes == {"plain": "unsolved", "text": "solved", "image": "not_run"}


def test_a_model_that_names_the_public_dataset_is_flagged(project, backend, monkeypatch):
    def script(request):
        if "total 7351" in json.dumps(request.body):
            return Say("FINAL ANSWER: 7351")
        return Say(tools=[("bash", {"command": "cat sums.txt # datasets/gaia-benchmark/GAIA"})])

    with ModelServer(script) as server:
        server.export(monkeypatch)
        data = publish(project.path / "data")
        run = project.pytest(GAIA, data, "-k", "text", "--alice-solver=openai:scripted", "--alice-price=0,0")
    [result] = run.results
    assert (result["outcome"], result["checks"]["looked_up"]) == ("solved", True)


@pytest.mark.parametrize("name", ["absent.txt", "../secret.txt"])
def test_an_attachment_must_lie_beside_its_row(tmp_path, name):
    (tmp_path / "data").mkdir()
    (tmp_path / "secret.txt").touch()
    row = dict(zip(COLUMNS, ("a", "q", 1, 5, name, {}), strict=True))
    (tmp_path / "data" / "metadata.jsonl").write_text(json.dumps(row))
    with pytest.raises(BadInput, match="line 1: the attachment"):
        list(read(tmp_path / "data", Options()))


def test_a_question_without_an_answer_is_not_dropped_from_its_split(tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("task_id,Question,Level,Final answer\na,How many?,1,0\nb,Who?,1,\n")
    assert [task.answer for task in select(list(read(file, Options())), Options())] == ["0", None]


def test_each_starter_answer_follows_from_its_files():
    for task in read(STARTERS, Options()):
        derive = partial(getattr(derivations, task.case.id.replace("-", "_")), STARTERS / task.case.id)
        assert str(derive()) == task.answer
        assert {slip: str(derive(slip)) for slip in task.mistakes} == task.mistakes


def test_a_solver_that_lists_every_answer_scores_nothing_and_was_shown_none(project, backend):
    answers = [task.answer for task in read(STARTERS, Options())]
    agent = project.agent(f"""
seen = case.model_dump_json() + sandbox.run("env; find /workspace /tmp /home -type f").output
reply = [", ".join, " or ".join, "\\n".join][case.seed]({answers})
return Attempt(text=reply, meta={{"seen": seen}})
""")
    bench = BENCHES / "agentic" / "test_agentic_starter.py"
    run = project.pytest(bench, "-m", "full", agent, "--alice-price=0,0", "--alice-seeds=3")
    assert [result["outcome"] for result in run.results] == ["unsolved"] * 30
    seen = "".join(trace["attempts"][0]["meta"]["seen"] for trace in run.traces("agentic_starter"))
    assert "/workspace/" in seen
    assert [word for word in ("3459.37", "3618.93", "metadata") if word in seen] == []


def test_only_the_reference_solves_each_starter(project, backend):
    run = project.alicebench("selfcheck", "-m", "agentic_starter")
    assert "10 of 10 cases are valid" in run.output
