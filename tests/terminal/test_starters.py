import shutil

import pytest

from tests.model_server import ModelServer, Say
from tests.personality.example import example_agent
from tests.terminal.harbor import BENCH, STARTER_BENCH, STARTERS


@pytest.mark.parametrize(("sandbox", "failing"), [("bwrap", ["null", "wrong"]), ("docker", ["null"])])
def test_only_the_reference_solves_each_starter(project, request, sandbox, failing):
    request.getfixturevalue("docker_engine" if sandbox == "docker" else "backend")
    solvers = [f"--alice-solver={name}" for name in ("reference", *failing)]
    run = project.pytest(STARTER_BENCH, "-m", "full", f"--alice-sandbox={sandbox}", *solvers)
    for solver in ("reference", *failing):
        results = [result for result in run.results if result["solver"] == solver]
        assert len({result["case"] for result in results}) == 10
        expected = "solved" if solver == "reference" else "unsolved"
        assert [result for result in results if result["outcome"] != expected] == []
    if "wrong" in failing:
        mistakes = [trace["attempts"][0]["meta"].get("mistake") for trace in run.traces("terminal_starter")]
        assert mistakes.count("lists-every-answer") == 10


def test_a_starter_is_solved_from_its_dockerfile_as_a_harbor_dataset(project, docker_engine):
    task = shutil.copytree(STARTERS / "control-a-service", project.path / "dataset" / "control-a-service")
    dockerfile = task / "environment" / "Dockerfile"
    dockerfile.write_text(dockerfile.read_text().replace("python:3.11-bookworm", docker_engine.image))
    project.config("[tool.alicebench.benches.terminal_bench]\nbuild = true")
    run = project.pytest(BENCH, "--alice-data=terminal_bench=dataset")
    assert run.outcomes == {"control-a-service": "solved"}
    assert b'"writable":["/"]' in b"".join(b"".join(run.members().values()).split())


def test_a_solver_sees_no_tests_solution_or_generator(project, backend):
    agent = project.agent(
        'return sandbox.run("find /app /tmp /tests /solution /logs /home /dev/shm -type f").output'
    )
    run = project.pytest(STARTER_BENCH, "-m", "full", "-k", "logs or sqlite", agent, "--alice-price=0,0")
    seen = [line for trace in run.traces("terminal_starter") for line in trace["attempts"][0]["text"].split()]
    assert "/app/shop.db" in seen
    assert [path for path in seen if not path.startswith("/app/") or path.endswith((".sh", ".py"))] == []


def test_the_example_agent_solves_a_starter_over_http(project, backend, monkeypatch):
    solution = (STARTERS / "recover-sqlite-database" / "solution" / "solve.sh").read_text()

    def model(request):
        last = request.body["messages"][-1]
        if last["role"] == "user":
            return Say(tools=[("bash", {"command": "ls"})])
        return Say(tools=[("bash", {"command": solution})]) if "shop.db" in last["content"] else Say("Done.")

    with ModelServer(model) as server:
        monkeypatch.setenv("ALICE_MODEL_URL", f"{server.url}/v1")
        monkeypatch.setenv("ALICE_MODEL", "scripted")
        with example_agent(project):
            run = project.pytest(STARTER_BENCH, "-m", "full", "-k", "sqlite or logs")
    assert run.outcomes == {"recover-sqlite-database": "solved", "trace-outage-logs": "unsolved"}
