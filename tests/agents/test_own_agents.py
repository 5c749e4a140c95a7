"""The user's own agent in a workspace: a callable, a command, a program with a model, a service."""

import json
import socket
from contextlib import suppress

import httpx2
import pytest

from tests.agents.scenes import (
    FIX,
    HURRIED,
    KEY,
    SLEEP,
    STARTER_FIX,
    bash,
    calls,
    items,
    scene_of,
    stage,
    table,
)
from tests.model_server import Raw, refuse
from tests.personality.example import example_agent
from tests.project import BENCHES
from tests.repositories.sample import FIXED, diff_to

pytestmark = pytest.mark.usefixtures("backend")

CALLABLE = f"""
if case.id == "hang-in-a-command":
    sandbox.run({SLEEP!r})
while case.id == "hang-in-a-loop":
    try:
        time.sleep(0.01)
    except Exception:
        pass
time.sleep(600)
"""
PROGRAM = """
import json, os, socket, sys, time
task = sys.stdin.read()
if "crash" in task:
    sys.exit("no such module")
def ask(**more):
    body = {"model": os.environ["ALICEBENCH_MODEL"], "messages": [{"role": "user", "content": task}], **more}
    data, port = json.dumps(body), os.environ["OPENAI_BASE_URL"].split(":")[2].removesuffix("/v1")
    head = f"authorization: Bearer {os.environ['OPENAI_API_KEY']}\\ncontent-length: {len(data)}"
    with socket.create_connection(("127.0.0.1", port)) as gateway:
        gateway.sendall(f"POST /v1/chat/completions HTTP/1.0\\n{head}\\n\\n{data}".encode())
        return json.loads(gateway.makefile().readlines()[-1])["choices"][0]["message"]["content"]
os.system(ask())
if "refused" in task:
    ask(web_search_options={})
if "listener" in task:
    with socket.socket() as probe, open("probe.txt", "w") as file:
        print("reached" if probe.connect_ex(("127.0.0.1", int(sys.argv[1]))) == 0 else "cut off", file=file)
        print(str(os.environ)[::-1], file=file)
while "steps" in task or "outage" in task or "budget" in task:
    ask()
if "scene:slow" in task:
    os.system(ask())
"""


def verdicts(found):
    return {name: (r["outcome"], r["checks"].get("timed_out")) for name, (r, _) in found.items()}


def test_a_callable_that_hangs_is_stopped_and_its_workspace_judged(project):
    scenes = ["hang-in-a-command", "hang-in-a-loop", "hang-asleep"]
    stage(project, *scenes)
    project.agent(CALLABLE)
    settings = 'kind = "python"\nfunction = "agent:solve"\nprice = [0, 0]\ntime_limit_s = 0.3'
    project.config('solver = "own"\n' + table("own", settings))
    run = project.pytest("--alice-concurrency=3")
    assert verdicts(items(run)) == dict.fromkeys(scenes, ("solved", "time_limit_s"))


def test_a_command_that_hangs_is_judged_and_the_limit_that_fired_is_named(project):
    stage(project, "hang")
    command = 'kind = "command"\nprice = [0, 0]\ncommand = '
    quick, busy = f'"{SLEEP}"\ntimeout_s = 0.2', '["sh", "-c", "while :; do :; done"]'
    solvers = table("quick", command + quick) + table("busy", command + busy)
    # The limit binds the judge's pytest too, which needs about a second.
    project.config('solver = ["quick", "busy"]\nlimits = { cpu_s = 5 }\n' + solvers)
    assert verdicts(items(project.pytest("--alice-concurrency=2"), by="solver")) == {
        "quick": ("solved", "timeout_s"),
        "busy": ("solved", "sandbox cpu"),
    }


def test_a_command_that_fails_is_judged_if_it_got_to_work(project):
    stage(project, "any")
    lines = {"right": f"{FIX}; exit 1", "wrong": "rm calc.py; exit 1", "broken": "python -c 'import absent'"}
    lines["tidy"] = f"{FIX}; rm /tmp/*; exit 1"
    command = 'kind = "command"\nprice = [0, 0]\ncommand = '
    solvers = (table(name, command + json.dumps(["sh", "-c", line])) for name, line in lines.items())
    project.config(f"solver = {list(lines)}\n" + "".join(solvers))
    found = items(project.pytest(), by="solver")
    assert [found[name][0]["outcome"] for name in lines] == ["solved", "unsolved", "error", "solved"]
    assert "No module named 'absent'" in found["broken"][0]["reason"]


def test_no_key_is_uploaded_with_a_program(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    stage(project, "any")
    project.write("mine/.env", "OTHER_KEY=known-only-to-this-file")
    project.write("mine/settings.ini", f"key = {KEY}\n")
    command = 'kind = "command"\nprice = [0, 0]\ncommand = ["sh", "-c", "grep -rh . /tmp/agent/ | rev"]\n'
    solvers = table("part", command + 'upload = ["mine"]') + table("whole", command + 'upload = ["."]')
    solvers += table("named", 'kind = "command"\nprice = [0, 0]\ncommand = ["cat", "mine/.env"]')
    project.config('solver = ["part", "whole", "named"]\n' + solvers)
    found = items(project.pytest(), by="solver")
    assert found["part"][1]["text"].strip()[::-1] == "key = [redacted]"
    assert "cannot upload '.'" in found["whole"][0]["reason"]
    assert "mine/.env may hold keys" in found["named"][0]["reason"]


def configure_program(project, port=0, more=""):
    project.write("program.py", PROGRAM)
    settings = f'kind = "cli"\nmodel = "m"\nprice = [1, 1]\ncommand = ["python", "program.py", "{port}"]\n'
    project.config('solver = "own"\n' + table("own", settings + more))


def test_a_program_has_only_the_gateway_and_a_failure_behind_it_is_never_unsolved(project, server):
    def script(request):
        scene = scene_of(request)
        earlier = sum(scene_of(other) == scene for other in server.requests) - 1
        if scene == "slow" and earlier:
            return SLEEP
        return refuse(500) if scene == "outage" and earlier else FIX

    server.script = script
    scenes = ["listener", "slow", "steps", "outage", "refused", "crash"]
    stage(project, *scenes)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        limits = "max_steps = 3\nretries = 1\nbackoff_s = 0"
        configure_program(project, listener.getsockname()[1], limits)
        found = items(project.pytest("--alice-approve", "--alice-concurrency=4"))

    assert verdicts(found) == {
        "listener": ("solved", None),
        "slow": ("solved", "time_limit_s"),
        "steps": ("solved", "max_steps"),
        "outage": ("error", None),
        "refused": ("error", None),
        "crash": ("error", None),
    }
    seen = found["listener"][1]["diff"]
    assert ("cut off" in seen, "OPENAI_API_KEY"[::-1] in seen, KEY[::-1] in seen) == (True, True, False)
    assert "HTTP 500" in found["outage"][0]["reason"]
    assert "web_search_options" in found["refused"][0]["reason"]
    assert "never called its model: no such module" in found["crash"][0]["reason"]


def test_a_budget_that_runs_out_behind_the_gateway_is_not_run(project, server):
    server.script = lambda _: bash("", input_tokens=4000, output_tokens=8000, text="true")
    stage(project, "budget")
    configure_program(project)
    run = project.pytest("--alice-budget=0.03")
    assert (run.outcomes, len(server.requests)) == ({"budget": "not_run"}, 2)
    assert run.report["cost_usd"] == pytest.approx(0.024)


def test_a_service_gets_tools_for_one_attempt_or_returns_a_diff(project, server):
    lent, statuses = {}, []

    def use(tools, name, token=None, **arguments):
        headers = {"authorization": f"Bearer {token or tools['token']}"}
        return httpx2.post(
            f"{tools['url']}/{name}", json=arguments, headers=headers, trust_env=False, timeout=70
        )

    def agent(request):
        scene, tools = scene_of(request), request.body["tools"]
        if scene == "hang":
            with suppress(httpx2.HTTPError):
                use(tools, "bash", command=SLEEP)
            server.closing.wait()
            return Raw()
        lent[scene] = tools
        if scene == "diff":
            return Raw({"text": "See the diff.", "patch": diff_to({"calc.py": FIXED})})
        if scene == "wrong-token":
            statuses.append(use(tools, "bash", "not-the-token", command=FIX).status_code)
        else:
            use(tools, "edit_file", path="calc.py", old="a - b", new="a + b")
        return Raw({"text": "Done."})

    server.script = agent
    stage(project, "tools", "diff", "wrong-token", "hang", changes={"hang": HURRIED})
    settings = f'kind = "http"\nurl = "{server.url}"\nreply = "text"\ndiff = "patch"\nprice = [0, 0]'
    project.config('solver = "own"\n' + table("own", settings))
    run = project.pytest("--alice-concurrency=4")

    found = items(run)
    assert verdicts(found) == {
        "tools": ("solved", None),
        "diff": ("solved", None),
        "wrong-token": ("unsolved", None),
        "hang": ("solved", "timeout_s"),
    }
    assert (statuses, len({tools["token"] for tools in lent.values()})) == ([401], 3)
    edit = {"path": "calc.py", "old": "a - b", "new": "a + b"}
    assert calls(found["tools"][1]) == [("edit_file", edit, "Edited calc.py.")]


def test_the_example_agent_fixes_a_starter_task_over_http(project, server, monkeypatch):
    server.script = [bash(STARTER_FIX), "Mended."]
    monkeypatch.setenv("ALICE_MODEL_URL", f"{server.url}/v1")
    monkeypatch.setenv("ALICE_MODEL", "m")
    with example_agent(project) as address:
        settings = f'kind = "http"\nurl = "{address}/chat"\nreply = "reply"\nusage = "usage"\nprice = [2, 10]'
        project.config('solver = "alice"\n' + table("alice", settings))
        starter = [BENCHES / "code/test_swe_starter.py", "-m", "full", "-k", "sunday-seven"]
        [(result, attempt)] = items(project.pytest(*starter, "--alice-budget=1"), "swe_starter").values()
    assert (result["outcome"], result["cost_usd"]) == ("solved", pytest.approx(2 * 70e-6))
    assert calls(attempt) == [("bash", {"command": STARTER_FIX}, "mended-42\n")]
