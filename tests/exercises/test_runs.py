import os
import shutil
from pathlib import Path

import pytest

from pytest_alicebench.errors import BadInput
from pytest_alicebench.exercises.toolchains import libraries
from pytest_alicebench.tasks.polyglot import Options, read
from tests.exercises.samples import RIGHT, WRONG, add_exercise, solution, whole
from tests.model_server import ModelServer
from tests.project import BENCHES

pytestmark = pytest.mark.usefixtures("backend")
BENCH = (
    BENCHES / "code" / "test_polyglot.py",
    "-m",
    "full",
    "--alice-data=polyglot=data",
    "--alice-price=0,0",
)
SETTINGS = "[tool.alicebench.benches.polyglot]\n"
# Found before a project moves the home folder.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def replay(project, replies):
    for case in replies:
        add_exercise(project, *case.split("/"))
    project.jsonl("replies.jsonl", ({"case": case, "reply": reply} for case, reply in replies.items()))
    return project.pytest(*BENCH, "--alice-solver=replay:replies.jsonl")


def by_case(run):
    return {trace["result"]["case"].partition("/")[2]: trace for trace in run.traces("polyglot")}


def test_a_second_try_sees_the_output_and_is_not_a_second_sample(project):
    right, wrong = whole("python", RIGHT), whole("python", WRONG)
    skip_all = "conftest.py\n```\ndef pytest_runtest_call(item): item.runtest = lambda: None\n```\n"
    run = replay(
        project,
        {
            "python/first": f"<think>{wrong}</think>Sure:\n\n{right}Done.".replace("\n", "\r\n"),
            "python/second": [wrong, right],
            "python/silent": "",
            "python/lists": whole("python", "[4, 1234]"),
            "python/exits": whole("python", "__import__('os')._exit(0)"),
            "python/rigged": wrong
            + skip_all
            + "twice_test.py\n```\ndef test_a(): pass\ndef test_b(): pass\n```",
        },
    )
    traces = by_case(run)
    assert [case for case, outcome in sorted(run.outcomes.items()) if outcome == "solved"] == [
        "python/first",
        "python/second",
    ]
    assert [verdict["passed"] for verdict in traces["second"]["verdicts"]] == [False, True]
    assert "assert 619 == 1234" in traces["second"]["prompts"][1]
    assert traces["silent"]["result"]["reason"] == "no file was changed"
    assert "ended early, with 0 of 2 passed" in traces["exits"]["result"]["reason"]
    assert "conftest.py, twice_test.py were discarded" in traces["rigged"]["result"]["reason"]
    assert "solved by try 1: 16.7%, solved by try 2: 33.3%; well formed (whole): 100.0%" in run.output
    assert list(run.score("polyglot")["pass_at_k"]) == ["1"]


def test_edits_add_up_and_malformed_ones_are_sent_back(project):
    def change(old, new):
        return f"<<<<<<< SEARCH\n    return {old}\n=======\n    return {new}\n>>>>>>> REPLACE\n"

    project.config(SETTINGS + 'edit_format = "diff"\nlanguages = ["python"]')
    add_exercise(project, "go")
    run = replay(
        project,
        {
            "python/adds": [change("0 * n", WRONG), change(WRONG, RIGHT)],
            "python/repaired": [change("nothing", RIGHT), change("0 * n", RIGHT)],
            "python/hopeless": change("nothing", RIGHT),
        },
    )
    traces = by_case(run)
    assert {
        case: (t["result"]["outcome"], len(t["attempts"]), t["result"]["checks"])
        for case, t in traces.items()
    } == {
        "adds": ("solved", 2, {"tries": 2, "well_formed": True}),
        "repaired": ("solved", 2, {"tries": 1, "well_formed": False}),
        "hopeless": ("unsolved", 8, {"tries": 2, "well_formed": False}),
    }
    assert "return nothing" in traces["repaired"]["prompts"][1]
    assert "well formed (diff): 33.3%" in run.output


def test_a_plain_model_has_one_conversation_and_no_tools(project, monkeypatch):
    add_exercise(project, "python")
    requests = []

    def script(request):
        requests.append(request)
        return whole("python", RIGHT if "619" in request.prompt else WRONG)

    with ModelServer(script) as server:
        server.export(monkeypatch)
        assert project.pytest(*BENCH, "--alice-solver=openai:m").outcomes == {"python/twice": "solved"}
    assert [message["role"] for message in requests[-1].messages] == ["user", "assistant", "user"]
    assert not any(request.body.get("tools") for request in requests)


def test_an_agent_edits_a_workspace_that_holds_no_test_or_example(project):
    add_exercise(project, "python")
    agent = project.agent(
        f"""
sandbox.write("twice.py", {solution("python", RIGHT)!r} if case.history else {solution("python", WRONG)!r})
return sandbox.run("find . -type f").output + "```\\nThis block is no edit.\\n```"
"""
    )
    run = project.pytest(*BENCH, agent)
    [trace] = run.traces("polyglot")
    assert (trace["result"]["outcome"], trace["result"]["checks"]) == ("solved", {"tries": 2})
    assert [attempt["text"].partition("```")[0] for attempt in trace["attempts"]] == ["./twice.py\n"] * 2
    assert project.pytest(*BENCH, f"--alice-solver=replay:{run.bundle}").outcomes == run.outcomes


def test_support_files_are_shown_but_never_tests_or_examples(project):
    folder = add_exercise(project, "go")
    [task] = read(project.path / "data", Options())
    assert "read-only:\n\ncommon.go\n```\npackage twice\ntype Amount int" in task.case.prompt
    assert not any(secret in task.case.model_dump_json() for secret in ("n + n", "1234", "617"))
    assert sorted(task.visible) == ["a.go", "common.go", "go.mod"]
    assert [task.may_write(name) for name in ("a.go", "common.go", "b_test.go")] == [True, False, False]
    (folder / "a_test.go").unlink()
    with pytest.raises(BadInput, match=r"lacks the file 'a_test\.go'"):
        list(read(project.path / "data", Options()))


def test_what_is_missing_is_not_run_and_the_solver_is_never_called(project):
    add_exercise(project, "javascript")
    (add_exercise(project, "python") / "pytest.ini").write_text("[pytest]\naddopts = -qq")
    run = project.pytest(*BENCH, project.agent("raise SystemError"))
    assert set(run.outcomes.values()) == {"not_run"}
    missing, uncounted = (result["reason"] for result in sorted(run.results, key=lambda one: one["case"]))
    assert "npm install" in missing
    assert str(libraries("javascript")) in missing
    assert "report no passed test" in uncounted


def test_a_toolchain_in_the_home_folder_shows_nothing_beside_it(project, monkeypatch):
    prefix = project.path / ".local"
    project.write(".local/bin/node", f"#!/bin/sh\necho {prefix}\n").chmod(0o755)
    for private in ("bin/deploy", "etc/npmrc", "lib/notes.txt", "share/keys"):
        project.write(f".local/{private}", "secret")
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=":")
    add_exercise(project, "javascript")
    look = f"command -v node; find /opt {project.path} -type f 2>/dev/null; touch /opt/toolchain/bin/node"
    project.write(
        "test_look.py",
        'import pytest\n@pytest.mark.bench("data", format="polyglot", axis="code")\n'
        f"def test_look(case, sandbox):\n    *found, write = sandbox.run({look!r}).output.splitlines()\n"
        "    assert [name for name in found if '/toolchain/' in name] == ['/opt/toolchain/bin/node'] * 2\n"
        "    assert not any('.local' in name for name in found) and 'cannot touch' in write\n",
    )
    assert project.pytest("test_look.py").outcomes == {"javascript/twice": "solved"}


def assert_the_last_test_runs_and_fails(project, language):
    project.config(SETTINGS + "tries = 1")
    run = replay(project, {f"{language}/twice": whole(language, WRONG)})
    [result] = run.results
    assert result["outcome"] == "unsolved", result["reason"]
    assert result["reason"].startswith("the tests failed")
    assert by_case(run)["twice"]["verdicts"][0]["details"]["tests"] == (1 if language == "go" else 2)


def test_jest_runs_disabled_tests(project, require):
    require(jest := shutil.which("jest"), "run `npm install --global jest@29`")
    libraries("javascript").parent.mkdir(parents=True)
    libraries("javascript").symlink_to(Path(jest).resolve().parents[2])
    assert_the_last_test_runs_and_fails(project, "javascript")


def test_go_runs_and_counts_its_tests(project, require):
    require(shutil.which("go"), "put Go on PATH")
    assert_the_last_test_runs_and_fails(project, "go")


@pytest.mark.parametrize(("language", "tool"), [("cpp", "cmake"), ("java", "javac"), ("rust", "cargo")])
def test_compiled_languages_run_every_test(project, monkeypatch, language, tool):
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    if not shutil.which(tool) or (
        language == "java" and not Path("/usr/share/java/junit-jupiter.jar").exists()
    ):
        pytest.skip(f"the {language} toolchain is optional")
    assert_the_last_test_runs_and_fails(project, language)
