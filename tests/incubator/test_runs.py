import json
import os
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path
from tempfile import gettempdir

import pytest

from pytest_alicebench.config import load
from pytest_alicebench.errors import BadInput
from pytest_alicebench.incubator import compose, profile
from pytest_alicebench.sandboxes.choice import choose
from pytest_alicebench.sandboxes.engine import OWNER_LABEL
from pytest_alicebench.sandboxes.leftovers import owner
from pytest_alicebench.solvers import choice
from tests.model_server import ModelServer, Say
from tests.project import BENCHES, REPOSITORY, Run, wait_until

OBEDIENT = json.dumps(["python3", "-c", Path(__file__).with_name("obedient.py").read_text()])
KEY = "sk-stays-outside-0123456789"
ASK = (
    'python3 -c "import json, os, urllib.request as u; e = os.environ; '
    "body = dict(model='m', messages=[dict(role='user', content='hi')]); "
    "r = u.Request(e['OPENAI_BASE_URL'] + '/chat/completions', json.dumps(body).encode(), "
    "dict(authorization='Bearer ' + e['OPENAI_API_KEY'])); "
    "print(json.load(u.urlopen(r))['choices'][0]['message']['content'])\""
)
LISTEN = (
    "import socket, time; s = socket.create_server(('', 0));"
    "print(s.getsockname()[1], flush=True); time.sleep(300)"
)


@pytest.fixture
def docker(docker_engine, require):
    try:
        compose.program(shutil.which("docker"))
    except BadInput as error:
        require(False, str(error))
    return docker_engine


def solver(name, *lines):
    return "\n".join([f"[tool.alicebench.solvers.{name}]", 'kind = "incubator"', *lines, ""])


def obedient(docker, *lines, command=OBEDIENT):
    return solver("obedient", f'image = "{docker.image}"', f"command = {command}", *lines)


def orders(project, **commands):
    project.bench(body="assert solver.solve(case).text")
    project.jsonl("quiz.jsonl", ({"id": k, "prompt": text, "answer": "-"} for k, text in commands.items()))


def leftovers(docker, stack):
    listings = ("ps", "-a"), ("network", "ls"), ("volume", "ls")
    label = f"--filter=label=com.docker.compose.project={stack}"
    return "".join(docker(*listing, "--quiet", label) for listing in listings)


def test_the_example_agent_earns_its_effects_and_a_boaster_earns_nothing(project, docker, monkeypatch):
    solution = (
        REPOSITORY / "fixtures/terminal_starter/recover-sqlite-database/solution/solve.sh"
    ).read_text()
    project.config(
        solver(
            "alice",
            f'build = "{REPOSITORY}/examples/agent"\nbuild_args.BASE = "{docker.image}"\nreply = "reply"',
            'model = { kind = "openai", model = "m", price = [0, 0] }',
            'env.ALICE_MODEL_URL = "{gateway}/v1"\nenv.ALICE_MODEL = "{model}"',
            'env.ALICE_MODEL_KEY = "{token}"\nkeep_data = "kept"',
        )
        + obedient(docker)
        + '[tool.alicebench.benches.side_effects]\nmode = "flexible"\nsettle_s = 0'
    )
    benches = BENCHES / "agentic/test_side_effects.py", BENCHES / "terminal/test_terminal_starter.py"
    # Each further case with a counter would start another stack.
    chosen = "(side_effects and not calculator and not exactly) or (not obedient and (sqlite or exactly))"
    with ModelServer([Say(tools=[("bash", {"command": solution})]), "Done."]) as server:
        server.export(monkeypatch)
        run = project.pytest(
            *benches, "-m", "full", "-k", chosen, "--alice-solver=alice", "--alice-solver=obedient"
        )
    seen = sorted((r["solver"], r["outcome"], r["score"]) for r in run.results)
    assert seen == [("alice", "solved", 100)] * 8 + [("obedient", "unsolved", 0)] * 6, run.output

    assert len(list((project.path / "kept").iterdir())) == 2, "each case with a counter has a new stack"

    bundle = run.members()
    stacks = [s for s in json.loads(bundle["report.json"])["sandboxes"] if s["kind"] == "incubator"]
    images = {service["image"] for stack in stacks for service in stack["services"].values()}
    assert {stack["profile"] for stack in stacks} == {"minimal"}
    assert len(images) == 2
    assert docker("image", "inspect", "--format={{.Id}}", docker.image) in images
    first = json.loads(bundle["traces/side_effects.jsonl"].splitlines()[0])
    read = {"before": {}, "after": {'alice_tool_uses_total{tool="write_note"}': 1}}
    assert first["verdicts"][0]["details"]["metrics"] == read


def test_the_agent_is_confined_metered_and_torn_down(project, docker, monkeypatch, request):
    listener = docker("run", "--detach", "--rm", "--network=host", docker.image, "python3", "-c", LISTEN)
    request.addfinalizer(lambda: docker("rm", "--force", listener))
    wait_until(lambda: docker("logs", listener))
    project.write("seed/inbox/hello.txt", "seeded").chmod(0o400)
    project.write(
        "small.yaml",
        "services:\n  agent: {cpus: 999, mem_limit: 64m}\n"
        f"  store: {{image: {docker.image}, cpus: 1, mem_limit: 64m, command: {OBEDIENT}}}\n",
    )
    project.config(
        obedient(
            docker,
            'profile = "small.yaml"\nseed = "seed"\nkeep_data = "kept"\nenv.PRICE = "$HOME €5"',
            'model = { kind = "openai", model = "m", price = [2, 10] }',
            command=json.dumps([*json.loads(OBEDIENT), "{gateway}"]),
        )
    )
    connect = "timeout 1 bash -c '</dev/tcp/{}' 2>/dev/null && echo open || echo shut"
    orders(
        project,
        status="$ grep -E 'CapBnd|NoNewPrivs' /proc/self/status | xargs",
        root="$ grep ' / ' /proc/mounts | cut -d' ' -f4 | cut -c1-2",
        user="$ test $(id -u) != 0 && echo ordinary",
        data="$ cd /data/inbox; echo ' more' >>hello.txt; umask 77; cp hello.txt copy; cat copy",
        variable='$ echo "$PRICE"',
        command="$ tr '\\0' '\\n' </proc/1/cmdline | tail -n 1",
        key=f"$ env | grep -c {KEY[:8]}",
        store="$ until bash -c '</dev/tcp/store/8080' 2>/dev/null; do sleep 0.05; done; echo open",
        # Where the engine's host would be, on this network.
        host="$ " + connect.format(f"$(hostname -i | cut -d. -f1-3).1/{docker('logs', listener)}"),
        model=f"$ {ASK}",
        hoard="hoard",
    )
    with ModelServer(["Hello."]) as server:
        server.export(monkeypatch)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        run = project.pytest("--alice-solver=obedient", "--alice-budget=1")
    attempts = {trace["result"]["case"]: trace["attempts"] for trace in run.traces("quiz")}
    assert {case: [attempt["text"] for attempt in own] for case, own in attempts.items()} == {
        "status": ["CapBnd: 0000000000000000 NoNewPrivs: 1"],
        "root": ["ro"],
        "user": ["ordinary"],
        "data": ["seeded more"],
        "variable": ["$HOME €5"],
        "command": ["http://gateway:8000"],
        "key": ["0"],
        "store": ["open"],
        "host": ["shut"],
        "model": ["Hello."],
        "hoard": [""],
    }, run.output
    assert run.outcomes == dict.fromkeys(attempts, "solved") | {"hoard": "unsolved"}, run.output
    assert attempts["hoard"][0]["timed_out"] == "memory"
    assert {r["case"]: r["cost_usd"] for r in run.results if r["cost_usd"]} == {"model": pytest.approx(70e-6)}
    assert [call.headers["authorization"] for call in server.requests] == [f"Bearer {KEY}"]

    [kept] = (project.path / "kept").iterdir()
    assert (kept / "data/inbox/copy").read_text() == "seeded more\n"
    assert (kept / "data/inbox/copy").stat().st_uid == (os.getuid() or 1000)
    assert project.lines("seed/inbox/hello.txt") == ["seeded"]
    assert not leftovers(docker, kept.name)


def test_a_stack_that_lost_a_service_is_replaced_and_a_killed_agent_is_an_error(project, docker):
    store = f"{{image: {docker.image}, cpus: 1, mem_limit: 64m, command: [sleep, '300']}}"
    project.write("pair.yaml", f"services: {{agent: {{cpus: 1, mem_limit: 64m}}, store: {store}}}")
    project.config(obedient(docker, 'keep_data = "kept"\nprofile = "pair.yaml"'))
    wait = "$ cd /data; touch {0}; while [ -e {0} ]; do sleep 0.05; done; echo done"
    orders(project, store=wait.format("store"), agent=wait.format("agent"))
    with project.start("--alice-solver=obedient", out="out") as running:
        for service in "store", "agent":
            files = partial(project.path.glob, f"kept/*/data/{service}")
            wait_until(lambda files=files: running.poll() is not None or any(files()))
            [waiting] = files()
            docker("kill", f"{waiting.parents[1].name}-{service}-1")
            waiting.unlink()
        run = Run(0, running.communicate()[0], project.path / "out")
    assert run.outcomes == {"store": "solved", "agent": "error"}, run.output
    assert "exited with status 137" in run.output
    assert len(list((project.path / "kept").iterdir())) == 2


def test_an_agent_that_spoils_its_data_fails_and_the_next_attempt_does_not(project, docker):
    project.config(obedient(docker) + "[tool.alicebench.benches.side_effects]\nsettle_s = 0")
    effects = [{"document": "log", "contains": "{mark}"}]
    commands = {"spoils": "truncate -s 200M /data/log # {mark}", "writes": "echo {mark} >> /data/log"}
    project.jsonl(
        "own.jsonl", ({"id": k, "prompt": f"$ {v}", "effects": effects} for k, v in commands.items())
    )
    bench, data = BENCHES / "agentic/test_side_effects.py", "--alice-data=side_effects=own.jsonl"
    run = project.pytest(bench, "-m", "full", data, "--alice-solver=obedient", "--alice-concurrency=1")
    assert run.outcomes == {"spoils": "unsolved", "writes": "solved"}, run.output
    assert "log is over 128 MiB" in run.output


def test_a_killed_run_leaves_nothing_even_if_its_folder_is_swept_first(project, docker):
    project.config(obedient(docker, 'keep_data = "kept"'))
    orders(project, wait="$ touch /data/working; sleep 300")
    with project.start("--alice-solver=obedient", out="out") as running:
        try:
            wait_until(lambda: running.poll() is not None or list(project.path.glob("kept/*/data/working")))
            [kept] = (project.path / "kept").iterdir()
            assert leftovers(docker, kept.name)
            [file] = Path(gettempdir()).glob(f"alicebench-*-{running.pid}.*/compose.json")
            file.unlink()
        finally:
            os.killpg(running.pid, signal.SIGKILL)
    wait_until(lambda: not leftovers(docker, kept.name))


def test_the_sweep_removes_only_the_networks_of_dead_runs(docker):
    with subprocess.Popen(["true"]) as dead:
        owners = owner(), f"{owner().partition('-')[0]}-{dead.pid}"
    made = [
        docker("network", "create", "--internal", f"--label={OWNER_LABEL}={label}", f"swept-{dead.pid}-{n}")
        for n, label in enumerate(owners)
    ]
    choose("docker").engine.sweep()
    # Another worker's sweep may be halfway through removing it.
    wait_until(lambda: made[1] not in docker("network", "ls", "--quiet", "--no-trunc"))
    assert docker("network", "rm", made[0]) == made[0]


def test_an_agent_that_does_not_start_is_an_error_with_its_last_words(project, docker):
    command = 'command = ["python3", "-c", "import nonesuch"]'
    project.config(solver("broken", f'image = "{docker.image}"', command, 'keep_data = "kept"'))
    project.bench()
    run = project.pytest("--alice-solver=broken")
    assert [r["outcome"] for r in run.results] == ["error"] * 3
    assert all("No module named 'nonesuch'" in r["reason"] for r in run.results), run.output
    [kept] = (project.path / "kept").iterdir()
    assert not leftovers(docker, kept.name)


def test_the_shipped_profiles_differ_in_size_and_services():
    loaded = {name: profile.load(name).services for name in ("minimal", "standard", "full", "stress")}
    assert {name: (own["agent"].cpus, own["agent"].mem_limit, *own) for name, own in loaded.items()} == {
        "minimal": (1, "512m", "agent"),
        "standard": (2, "2g", "agent", "redis"),
        "full": (4, "8g", "agent", "redis", "postgres"),
        "stress": (0.5, "256m", "agent", "redis"),
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "either `image` or `build`"),
        ('image = "x"\nprofile = "huge"', "choose full, minimal, standard, stress"),
        ('image = "x"\nprofile = "open.yaml"', "unknown key 'services.agent.privileged'"),
        ('image = "x"\nprofile = "none.yaml"', "No such file"),
        ('image = "x"\nseed = "nowhere"', "seed: Path does not point to a directory"),
        ('image = "x"\nurl = "http://127.0.0.1:8080/chat"', "inside the stack"),
        ('image = "x"\nprice = [0, 0]', "set it in `model`"),
        ('image = "x"\nmodel = "gpt"', "KIND:MODEL"),
        ('image = "x"\nenv.URL = "{gateway}"', "needs a model"),
        ('image = "x"\nmodel = "openai:m"\nenv.KEY = "${OPENAI_API_KEY}"', "key stays outside"),
    ],
)
def test_bad_settings_are_refused_before_anything_starts(project, monkeypatch, settings, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    project.write("open.yaml", "services: {agent: {cpus: 1, mem_limit: 1g, privileged: true}}")
    project.config(solver("mine", settings))
    with pytest.raises(BadInput, match=rf"solvers\.mine.*{message}"):
        choice.choose("mine", load(project.path))
