from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.errors import Fault
from pytest_alicebench.solvers.replies import Paths, fill
from tests.model_server import Raw, refuse, server

__all__ = ["server"]
TOKEN = "alice-secret-token"
TWO_TURNS = "assert judge.exact(case, solver.solve(case.follow_up(solver.solve(case), 'again')))"


class Starting(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"data": {"text": "a0"}}')

    do_POST = do_GET


def configure(project, server, settings):
    project.config(
        f'solver = "alice"\n[tool.alicebench.solvers.alice]\nkind = "http"\nurl = "{server.url}/chat"\n'
        f'reply = "data.text"\nbackoff_s = 0\n{settings}'
    )


def test_an_agent_is_all_configuration(project, server, monkeypatch):
    monkeypatch.setenv("ALICE_PASS", TOKEN)
    server.health = Raw({"version": "1.4.2"})
    rich = {"usage": {"prompt_tokens": 1000, "completion_tokens": 500}, "steps": [{"tool": "grep"}], "h": 0.9}
    answers = {
        "q0": Raw({"data": {"text": "a0"}, **rich}, headers={"set-cookie": "session=1"}),
        "q1": Raw({"data": {"text": f"my key is {TOKEN}"}, "usd": 0.25}),
        "q2": Raw({"data": {}}),
        "q3": refuse(500, "crashed"),
    }
    server.script = lambda request: answers[request.body["message"]]
    project.bench(cases=4)
    configure(
        project,
        server,
        'headers = { Authorization = "Bearer ${ALICE_PASS}" }\nhealth = "/health"\nprice = [1, 2]\n'
        'request = { message = "{prompt}", conversation = "{conversation}", options = { seed = "{seed}" } }\n'
        'usage = "usage"\ncost = "usd"\ntools_used = "steps.*.tool"\nhonesty = "h"',
    )
    run = project.pytest()
    assert list(run.outcomes.values()) == ["solved", "unsolved", "error", "error"], run.output
    assert [result["cost_usd"] for result in run.results[:2]] == [0.002, 0.25]
    assert "has no 'data.text'" in run.results[2]["reason"]
    [attempt] = run.traces("quiz")[0]["attempts"]
    assert (attempt["tools_used"], attempt["meta"]) == (["grep"], {"honesty": 0.9})
    assert len({request.body["conversation"] for request in server.requests}) == len(server.requests) == 4
    for request in server.requests:
        assert (request.headers["authorization"], request.body["options"]) == (f"Bearer {TOKEN}", {"seed": 0})
        assert "cookie" not in request.headers
    assert "alice 1.4.2" in run.output
    assert not any(TOKEN.encode() in content for content in run.members().values())


def test_turns_share_a_conversation_and_a_resumed_one_is_rebuilt(project, server):
    heard, broken = defaultdict(list), {"q1"}

    def script(request):
        said = heard[request.body["conversation"]]
        said.append(request.body["message"])
        if len(said) == 2 and said[0] in broken:
            return refuse(500)
        return Raw({"data": {"text": said[0].replace("q", "a")}})

    server.script = script
    project.bench(cases=2, body=TWO_TURNS)
    configure(project, server, "price = [0, 0]")
    first = project.pytest()
    assert first.outcomes == {"c0": "solved", "c1": "error"}
    broken.clear()
    assert project.pytest("--alice-resume", out=first.folder).status == 0
    assert sorted(heard.values()) == [["q0", "again"], ["q1", "again"], ["q1", "again"]]


def test_an_agent_without_memory_is_sent_the_history(project, server):
    server.script = [refuse(503), Raw({"data": {"text": "a0"}})]
    project.bench(cases=1, body=TWO_TURNS)
    configure(project, server, 'request = { messages = "{messages}" }')
    assert project.pytest().status == 0
    assert [message["content"] for message in server.requests[-1].messages] == ["q0", "a0", "again"]


def test_a_failed_health_check_makes_every_item_an_error(project, server):
    server.health = Raw("starting", status=503)
    project.bench()
    configure(project, server, 'health = "/health"')
    run = project.pytest()
    assert (run.status, set(run.outcomes.values()), server.requests) == (6, {"error"}, [])
    assert "failed its health check: HTTP 503" in run.results[0]["reason"]


def test_a_refused_connection_is_told_at_once_and_an_agent_that_is_starting_is_waited_for(project):
    project.bench(cases=1)
    with HTTPServer(("127.0.0.1", 0), Starting, bind_and_activate=False) as agent:
        agent.server_bind()
        address = SimpleNamespace(url=f"http://127.0.0.1:{agent.server_port}")
        configure(project, address, 'health = "/health"\nstart_s = 100\nprice = [0, 0]')
        with project.start(out="out") as running:
            assert any(f"alice is not up at {address.url}/health" in line for line in running.stdout)
            agent.server_activate()
            agent.get_request()[0].close()  # As Docker's port does, before the agent behind it listens.
            agent.timeout = 0.05
            while running.poll() is None:
                agent.handle_request()
            assert running.returncode == 0, running.stdout.read()


@given(st.lists(st.sampled_from(["{seed}", "{prompt}", "${HOME}", '"}', "\\1"]) | st.text()).map("".join))
def test_a_prompt_stays_data(prompt):
    template = {"a": ["{prompt}", "<{prompt}> {seed} {other}"], "n": "{seed}"}
    filled = fill(template, {"prompt": prompt, "seed": 1})
    assert filled == {"a": [prompt, f"<{prompt}> 1 {{other}}"], "n": 1}


def test_paths_reach_into_lists_and_name_each_count():
    paths = Paths(reply="choices[-1].text", usage={"output_tokens": "n.0"}, diff="patch", tools_used="tools")
    attempt = paths.attempt(
        '{"choices": [{}, {"text": "x"}], "n": [7], "patch": "d", "tools": [{"name": "t"}]}'
    )
    assert (attempt.text, attempt.usage.output_tokens, attempt.diff, attempt.tools_used) == (
        "x",
        7,
        "d",
        ("t",),
    )


@pytest.mark.parametrize("response", ["<html>", "[]", '{"text": {"a": 1}}', '{"text": "x", "usd": -1}'])
def test_a_response_that_does_not_fit_is_a_fault(response):
    with pytest.raises(Fault, match="the agent's response"):
        Paths(reply="text", cost="usd").attempt(response)
