"""A model on a case with a workspace."""

import json
from contextlib import closing

import pytest

from pytest_alicebench.agents import tools
from pytest_alicebench.agents.options import ToolOptions
from pytest_alicebench.calls.chat import ToolCall
from pytest_alicebench.sandboxes import Environment
from tests.agents.scenes import (
    FIX,
    HURRIED,
    SLEEP,
    STARTER_FIX,
    bash,
    calls,
    items,
    play,
    scene_of,
    stage,
    table,
)
from tests.model_server import Say, refuse
from tests.project import BENCHES

pytestmark = pytest.mark.usefixtures("backend")


def test_any_model_fixes_a_starter_task_with_its_trajectory_and_cost(project, server):
    look = Say("Looking.", tools=[("read_file", {"path": "cronlet/fields.py"}), ("bash", {"command": "ls"})])
    server.script = lambda request: [look, bash(STARTER_FIX), "Mended."][
        sum(message["role"] == "assistant" for message in request.messages)
    ]
    solvers = ["--alice-solver=openai:m", "--alice-solver=anthropic:m", "--alice-price=2,10"]
    starter = [BENCHES / "code/test_swe_starter.py", "-m", "full", "-k", "sunday-seven"]
    run = project.pytest(*starter, *solvers, "--alice-budget=1")

    found = items(run, "swe_starter", by="solver")
    assert len(found) == 2
    for result, attempt in found.values():
        assert result["outcome"] == "solved"
        assert result["cost_usd"] == attempt["cost_usd"] == pytest.approx(3 * 70e-6)
        assert (attempt["text"], attempt["tools_used"]) == ("Mended.", ["read_file", "bash"])
        read, listing, fix = (output for _, _, output in calls(attempt))
        assert ("WEEKDAY" in read, "README.md" in listing, fix) == (True, True, "mended-42\n")
        totals = attempt["trajectory"]["final_metrics"]
        assert (totals["total_prompt_tokens"], totals["total_steps"]) == (30, 5)
    cached = [r.messages[-1]["content"][-1] for r in server.requests if r.path.endswith("/messages")]
    assert [block["cache_control"] for block in cached] == [{"type": "ephemeral"}] * 3
    assert server.requests[0].system == "Use tools to solve tasks. Be concise."


def test_at_each_limit_the_workspace_is_judged_and_the_limit_named(project, server):
    clumsy = [
        ("write_file", {"path": "calc.py", "content": ""}),
        ("edit_file", {"path": "calc.py", "old": "return", "new": ""}),
        ("edit_file", {"path": "nowhere.py", "old": "a", "new": "b"}),
        ("edit_file", {"path": "calc.py"}),
        ("bash", {"command": json.loads("[" * 300 + "]" * 300)}),
        ("bash", {"command": "seq 100000; exit 3"}),
        ("edit_file", {"path": "calc.py", "old": "a - b", "new": "a + b"}),
    ]
    scenes = {
        "steps": [bash(FIX), bash("true")],
        "time": [bash(FIX), Say(tools=[("bash", {"command": SLEEP})] * 3)],
        "hang": [bash("sleep 60")],
        "cost": [bash(FIX, input_tokens=999_000), bash("true")],
        "window": [bash(FIX), refuse(400, "prompt is too long: 210000 tokens")],
        "outage": [bash(FIX), refuse(500)],
        "clumsy": [Say(tools=clumsy), "Done."],
    }
    server.script = play(scenes)
    stage(project, *scenes, changes={"hang": HURRIED})
    settings = """
        kind = "openai"
        model = "m"
        price = [1, 1]
        retries = 1
        backoff_s = 0
        tools = ["bash", "edit_file"]
        max_steps = 3
        max_cost_usd = 1
    """
    project.config('solver = "agent"\n' + table("agent", settings))
    found = items(project.pytest("--alice-approve", "--alice-concurrency=4"))

    assert {case: (r["outcome"], r["checks"].get("timed_out")) for case, (r, _) in found.items()} == {
        "steps": ("solved", "max_steps"),
        "time": ("solved", "time_limit_s"),
        "cost": ("solved", "max_cost_usd"),
        "window": ("solved", "context window"),
        "hang": ("solved", "time_limit_s"),
        "outage": ("error", None),
        "clumsy": ("solved", None),
    }
    asked = [scene_of(request) for request in server.requests]
    assert (asked.count("steps"), asked.count("cost")) == (3, 1)
    unapproved, ambiguous, missing, incomplete, deep, long, _ = (c[2] for c in calls(found["clumsy"][1]))
    assert "no tool 'write_file'" in unapproved
    assert "occurs 2 times" in ambiguous
    assert "No such file" in missing
    assert "old: Field required" in incomplete
    assert "Wrong arguments" in deep
    assert (long[:4], long[-15:], len(long) < 17_000) == ("1\n2\n", "[exit status 3]", True)


def test_a_slow_command_ends_alone_and_a_cap_that_allows_no_call_is_not_scored(project, server):
    server.script = play({"any": [bash("sleep 60"), "I gave up."]})
    stage(project, "any")
    model = 'kind = "openai"\nmodel = "m"\nprice = [1, 1]\n'
    solvers = table("slow", model + "command_timeout_s = 0.1") + table("poor", model + "max_cost_usd = 0.001")
    project.config('solver = ["slow", "poor"]\n' + solvers)
    found = items(project.pytest("--alice-approve"), by="solver")

    (slow, attempt), (poor, _) = found["slow"], found["poor"]
    assert (slow["outcome"], attempt["timed_out"], attempt["text"]) == ("unsolved", None, "I gave up.")
    assert "this command was stopped at its wall limit" in calls(attempt)[0][2]
    assert (poor["outcome"], "max_cost_usd; raise that" in poor["reason"]) == ("not_run", True)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"first_line": 2, "lines": 1}, "\ufffd\n[2 more lines]"),
        ({"first_line": 3, "lines": 10**30}, "\nlast"),
        ({"first_line": 10**30}, "[empty]"),
    ],
)
def test_any_part_of_any_file_can_be_read(backend, arguments, shown):
    call = ToolCall(id="1", name="read_file", arguments=json.dumps({"path": "file", **arguments}))
    with closing(backend.open(Environment())) as sandbox:
        sandbox.write("file", b"first\n\xff\n\nlast")
        assert tools.use(call, sandbox, ToolOptions()).output == shown


def test_the_briefing_reaches_the_model_and_is_attested(project, server):
    stage(project, "any", changes={"any": {"context": "Sums are exact."}})
    project.write("docs/NOTES.md", "\ufeffUse tabs.")
    informed = """
        system = "Be kind."
        additional_context = "It is Monday."
        task_context = true
        instructions_file = "docs/NOTES.md"
        prompt_mode = "plain"
    """
    base = 'kind = "openai"\nprice = [0, 0]\nmodel = '
    project.config('solver = ["a", "b"]\n' + table("a", base + '"a"') + table("b", base + '"b"' + informed))
    run = project.pytest()

    a, b = sorted(server.requests, key=lambda request: request.body["model"])
    assert "Sums" not in json.dumps(a.body)
    assert a.prompt.startswith("scene:any\n\nDo this in the current directory")
    assert (b.system, b.prompt) == ("Be kind.\n\nIt is Monday.\n\nSums are exact.\n\nUse tabs.", "scene:any")
    assert items(run, by="solver")["b"][1]["diff"] == ""
    attested = run.members()["report.json"].decode()
    assert all(text in attested for text in ("It is Monday.", "task_context", "NOTES.md", '"plain"'))


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ('instructions_file = "GONE.md"', 4, "GONE.md: no such file"),
        ("max_cost_usd = 1", 4, "has max_cost_usd but no known price"),
        ("price = [100, 100]\nmax_steps = 37", 4, " 37 "),
    ],
)
def test_a_run_that_cannot_be_right_or_may_be_dear_does_not_start(project, server, settings, status, message):
    stage(project, "any")
    project.config('solver = "agent"\n' + table("agent", f'kind = "openai"\nmodel = "m"\n{settings}'))
    run = project.pytest()
    assert (run.status, server.requests) == (status, [])
    assert message in run.output
