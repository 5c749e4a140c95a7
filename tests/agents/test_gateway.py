"""The gateway by itself, between a client on its socket and a scripted provider."""

import json
from contextlib import ExitStack, closing

import httpx2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_alicebench.agents.apis import CHAT, MESSAGES, RESPONSES
from pytest_alicebench.agents.gateway import Gateway
from pytest_alicebench.agents.vetting import Refused, vetted
from pytest_alicebench.agents.work import Work
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import Fault
from pytest_alicebench.money.wallet import Wallet
from tests.agents.scenes import KEY, responded
from tests.model_server import Say, refuse

SAID = [{"role": "user", "content": "hello"}]
PATHS = {"messages": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}


class Client:
    def __init__(self, api, root, stack, **more):
        table = {"kind": "anthropic" if api == "messages" else "openai", "model": "m", "price": [2, 10]}
        table |= {"max_tokens": 1000, "backoff_s": 0, "retries": 1, **more}
        self.wallet = Wallet(Settings(root=root, judge="m", solvers={"m": table}), "test")
        [self.model] = self.wallet.judges
        self.api, self.gateway = api, stack.enter_context(closing(Gateway(self.model)))
        self.http = stack.enter_context(
            httpx2.Client(transport=httpx2.HTTPTransport(uds=str(self.gateway.socket)))
        )
        self.work = Work(self.model.identity, self.wallet, self.model.options, 60)

    def post(self, path=None, token=None, **fields):
        body = {"model": "m", "input" if self.api == "responses" else "messages": SAID, **fields}
        headers = {"authorization": f"Bearer {token or self.gateway.token}", "openai-project": "another"}
        return self.http.post("http://localhost" + (path or PATHS[self.api]), json=body, headers=headers)

    def ask(self, **fields):
        with self.gateway.serving(self.work):
            return self.post(**fields)


@pytest.fixture
def client(server, tmp_path):
    server.script = lambda request: responded(request, "hi") if "input" in request.body else "hi"
    with ExitStack() as stack:
        yield lambda api, **more: Client(api, tmp_path, stack, **more)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("api", PATHS)
def test_a_call_is_forwarded_with_the_real_key_and_billed(client, server, api, stream):
    agent = client(api)
    response = agent.ask(stream=stream, **({} if api == "responses" else {"max_tokens": 10**6}))

    assert (response.status_code, "event-stream" in response.headers["content-type"]) == (200, stream)
    [sent], [charge] = server.requests, agent.wallet.charges
    assert (sent.path, KEY in str(sent.headers)) == (PATHS[api], True)
    assert "openai-project" not in sent.headers
    assert agent.gateway.token not in str(sent.headers)
    assert sent.body["max_output_tokens" if api == "responses" else "max_tokens"] == 1000
    assert charge.cost == pytest.approx(70e-6)
    assert charge.ceiling >= (len(json.dumps(sent.body)) * 2 + 1000 * 10) / 1e6
    attempt = agent.work.attempt()
    assert (attempt.text, attempt.cost_usd) == ("hi", charge.cost)
    assert [step["message"] for step in attempt.trajectory["steps"]] == ["hello", "hi"]


def test_nothing_that_reaches_past_the_model_is_forwarded(client, server):
    link = f"{server.url}/picture.png"

    def saying(part):
        return [{"role": "user", "content": [part]}]

    requests = {
        "messages": [
            {"model": "a-dearer-one"},
            {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
            {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]},
            {"mcp_servers": [{"type": "url", "url": link}]},
            {"messages": saying({"type": "document", "source": {"type": "url", "url": link}})},
            {"context_management": {"edits": [{"type": "compact_20260112"}]}},
            {"speed": "fast"},
            {"max_tokens": -1},
            {"path": "/v1/messages/batches"},
            {"path": "/v1/responses"},
            {"token": "not-the-token"},
        ],
        "chat": [
            {"n": 100},
            {"web_search_options": {}},
            {"plugins": [{"id": "web"}]},
            {"service_tier": "priority"},
            {"messages": saying({"type": "image_url", "image_url": {"url": link}})},
            {"path": "/v1/files"},
        ],
        "responses": [
            {"tools": [{"type": "web_search"}]},
            {"tools": [{"type": "tool_search"}]},
            {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
            {"input": [{"type": "additional_tools", "tools": [{"type": "code_interpreter"}]}]},
            {"input": saying({"type": "input_file", "file_url": link})},
            {"input": saying({"type": "input_file", "file_id": "file-1"})},
            {"previous_response_id": "resp_1"},
            {"background": True},
        ],
    }
    for api, attempts in requests.items():
        agent = client(api)
        for fields in attempts:
            assert agent.ask(**fields).status_code in (400, 401, 404), fields
        assert agent.post().json()["error"]["message"] == "no attempt is running"
        assert agent.wallet.charges == []
    assert server.requests == []


def test_the_agents_own_data_may_look_like_anything(client):
    data = {"url": "http://localhost/", "tools": [{"type": "web_search"}], "edits": [{}]}
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "t", "input": data}]}
    tools = [{"name": "t", "input_schema": {"default": data}}]
    assert client("messages").ask(messages=[call, *SAID], tools=tools).status_code == 200


def test_the_ceiling_covers_what_is_not_billed_by_the_byte(client):
    agent = client("messages")
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    lasting = {"type": "text", "text": "x" * 50_000, "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    for part in (image, lasting):
        agent.ask(messages=[{"role": "user", "content": [part]}])
    for_image, for_cache = (charge.ceiling for charge in agent.wallet.charges)
    assert for_image > 16_000 * 2e-6 + 0.01
    assert for_cache > 2 * 50_000 * 2e-6 + 0.01


def test_a_broken_stream_is_retried_and_stays_charged_at_its_ceiling(client, server):
    server.script = [Say("half", failure="cut"), "whole"]
    agent = client("chat")
    assert '"wh"' in agent.ask(stream=True).text
    lost, paid = agent.wallet.charges
    assert (lost.reported, paid.reported) == (lost.ceiling, pytest.approx(70e-6))


def test_back_off_is_not_working_time(client, server):
    server.script = [refuse(429, headers={"retry-after-ms": "300"}), "ok"]
    agent = client("chat")
    promised = agent.work.deadline
    assert agent.ask().status_code == 200
    assert agent.work.deadline >= promised + 0.3


def test_a_rejection_counts_only_if_the_agent_never_gets_over_it_and_quotes_no_key(client, server):
    server.script = [refuse(400, f"{KEY} may not think"), "ok"]
    agent = client("messages")
    assert agent.ask().json()["error"]["message"] == "HTTP 400: [redacted] may not think"
    with pytest.raises(Fault, match="may not think"):
        agent.work.attempt()
    agent.ask()
    assert agent.work.attempt().text == "ok"


def test_the_models_own_words_reach_the_agent_unchanged(client, server):
    server.script = [said := "Edit benchmarks/not-needed.py"]
    agent = client("chat", api_key="not-needed", headers={"X-Title": "My benchmarks"})
    assert agent.ask().json()["choices"][0]["message"]["content"] == said


WORDS = st.sampled_from(
    ["tools", "type", "edits", "url", "content", "source", "data", "image", "role", "ttl"]
)
JSON = st.recursive(
    st.none() | st.floats() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=10,
)


def test_any_request_is_refused_or_capped(client):
    model = client("chat").model

    @settings(suppress_health_check=[HealthCheck.too_slow])
    @given(
        st.sampled_from([CHAT, MESSAGES, RESPONSES]), st.sampled_from(["tools", "max_tokens", "input"]), JSON
    )
    def check(api, field, value):
        try:
            body, ceiling = vetted(json.dumps({"model": "m", field: value}).encode(), api, model, ())
        except Refused:
            return
        assert 0 < (length := body.get("max_tokens", body.get("max_output_tokens"))) <= 1000
        assert ceiling > length * 10e-6

    check()
