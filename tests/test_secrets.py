"""A credential within an address or a command reaches no stored file."""

import base64
import json

from tests.model_server import Raw, server

__all__ = ["server"]


def test_credentials_in_an_address_or_a_command_are_masked(project, server, monkeypatch):
    server.script = lambda request: Raw(status=404, body=f"Cannot POST {request.path}")
    monkeypatch.setenv("AGENT_URL", f"{server.url}?token=hidden-variable")
    project.bench(cases=1)
    project.write("agent.sh", "echo a0")
    paths = 'request = { message = "{prompt}" }, reply = "text"'
    project.config(f"""
solver = ["web", "moved", "words", "line"]
[tool.alicebench.solvers]
web = {{ kind = "http", url = "{server.url}?api_key=hidden%2Bquery&route=plain-route", {paths} }}
moved = {{ kind = "http", url = "${{AGENT_URL}}", {paths} }}
words = {{ kind = "command", command = ["sh", "agent.sh", "--api-key=hidden-joined", "--token", "hidden-2"] }}
line = {{ kind = "command", command = "sh agent.sh --password 'hidden-quoted' --sort-key=plain-option" }}
""")
    run = project.pytest()
    outcomes = {result["solver"]: result["outcome"] for result in run.results}
    assert outcomes == {"web": "error", "moved": "error", "words": "solved", "line": "solved"}
    statement = base64.b64decode(json.loads(run.members()["attestation.json"])["payload"])
    stored = b"".join([statement, *(file.read_bytes() for file in run.folder.rglob("*.json*"))])
    assert b"hidden" not in stored
    assert b"plain-route" in stored
    assert b"plain-option" in stored
