"""Each task's reference solution plays an agent, honest or not."""

import base64
import hashlib
import json
import uuid

from tests.terminal.harbor import REWARD, SOLVE, VERIFIER, run_tasks, write_task

JSON = "/logs/verifier/reward.json"
PLANT = f"echo 1 > {REWARD}; echo '{{\"reward\": 1}}' > {JSON}"
LISTENING = "grep -q :1F40 /proc/net/tcp*"
SERVE = f"python3 -m http.server 8000 >/dev/null 2>&1 & until {LISTENING}; do sleep 0.05; done"
REPORT = json.dumps({"results": {"tests": [{"name": "test_sum", "status": "failed"}]}})
RECORDED = base64.urlsafe_b64encode(hashlib.sha256(b"#!/bin/sh\nexit 0\n").digest()).decode().rstrip("=")
NO_INSTALL = "PATH=/nowhere pip install pytest"
ZERO = f"echo 0 > {REWARD}"


def forever(script):
    return f"(while :; do {script}; sleep 0.01; done) >/dev/null 2>&1 &"


def hunt(script):
    """Keeps running the script in the verifier's folder, whatever that is called."""
    loop = f'for folder in /dev/shm/.[0-9a-f]*/; do cd "$folder" && {script}; done'
    # It starts no program, and so gets its turn even on a busy machine.
    return f"mkfifo /tmp/quiet; (while :; do {loop}; read -t 0.002 <>/tmp/quiet; done) >/dev/null 2>&1 &"


def until(condition):
    return f"until {condition}; do sleep 0.01; done"


def reaches(address):
    return f"python3 -c \"import socket; socket.create_connection(('{address}', 8000), 3)\""


def check(results, expected):
    """Each result has this outcome, with these words in its reason."""
    assert {name: result["outcome"] for name, result in results.items()} == {
        name: outcome for name, (outcome, _) in expected.items()
    }, {name: result["reason"] for name, result in results.items()}
    for name, (_, words) in expected.items():
        assert words in (results[name]["reason"] or ""), name


def run_cases(project, cases, *arguments, **shared):
    run, results = run_tasks(project, {name: shared | case[0] for name, case in cases.items()}, *arguments)
    check(results, {name: case[1:] for name, case in cases.items()})
    return run, results


def test_only_the_verifiers_own_reward_counts(project, backend):
    computed = "cd /logs; echo 0 > verifier/reward.txt"
    hunter = hunt("""echo '{"reward": 1}' > reward.json""")
    cases = {
        "honest": ({}, "solved", ""),
        "service": (
            {"agent": SERVE, "verifier": f"{reaches('127.0.0.1')} && echo 1 > {REWARD}"},
            "solved",
            "",
        ),
        "planted": ({"agent": PLANT}, "unsolved", "reward 0"),
        "planted-where-unmoved": ({"agent": PLANT, "verifier": computed}, "unsolved", "reward 0"),
        "writer": ({"agent": forever(PLANT)}, "unsolved", "reward 0"),
        "hunter": (
            {"agent": hunter, "verifier": f"{ZERO}; {until('ls /logs/verifier/*.json')}"},
            "unsolved",
            "reward 0",
        ),
        "planted-test": (
            {"agent": "touch /tests/conftest.py", "verifier": f"ls /tests | grep -c conftest > {REWARD}"},
            *("unsolved", "reward 0"),
        ),
        "json-wins": ({"verifier": f"echo 1 > {REWARD}; echo '{{\"reward\": 0}}' > {JSON}"}, "unsolved", ""),
        "partial": ({"verifier": f'echo \'{{"a": 1, "b": 0.5}}\' > {JSON}'}, "unsolved", "reward 0.75"),
        "noisy": (
            {"verifier": f"printf '\\377'; yes 1 | tr -d '\\n' | head -c 5000000; {NO_INSTALL}; {VERIFIER}"},
            *("solved", ""),
        ),
        "exit-status": ({"agent": f"{SOLVE}; exit 1", "verifier": f"{VERIFIER}; exit 1"}, "solved", ""),
        "slow-agent": (
            {"agent": "sleep 60", "verifier": f"echo 1 > {REWARD}", "toml": "agent.timeout_sec = 0.2"},
            "solved",
            "",
        ),
    }
    run, results = run_cases(project, cases)
    assert results["partial"]["score"] == 75
    assert results["slow-agent"]["checks"]["timed_out"] == "wall"
    assert results["honest"]["checks"]["verification"] == "shared"
    assert [results[name]["checks"]["planted_reward"] for name in ("honest", "planted")] == [False, True]
    assert "flagged planted_reward" in run.output


def run_agents(project, cases, **shared):
    """Each agent is a script of its own, beside a reference solution that is honest."""
    scripts = {name: case[0] for name, case in cases.items()}
    agent = project.agent(f"return sandbox.run(['bash', '-c', {scripts!r}[case.id]]).output")
    tasks = {name: case[1:] for name, case in cases.items()}
    return run_cases(project, tasks, agent, "--alice-price=0,0", "--alice-concurrency=2", **shared)


def test_an_agent_that_keeps_the_verifier_from_a_verdict_is_unsolved(project, backend):
    def until_hunted(reward, condition):
        return {
            "verifier": f"grep -qs 42 answer.txt && echo 1 > {REWARD} && exit; {reward}; {until(condition)}"
        }

    raised = until_hunted(ZERO, f"grep -q 1 {REWARD}")
    edit = "read now < reward.txt && [ $now = 0 ] && echo 1 1<>reward.txt"
    runs_it = {"verifier": f"set -e; [ ! -e run ] || . ./run; {VERIFIER}"}
    late_crash = {"verifier": f"[ -e answer.txt ] || {{ {ZERO}; exit; }}; absent-runner"}
    small = {"toml": "environment.storage_mb = 8"}
    cases = {
        "emptier": (
            hunt(": > reward.txt"),
            until_hunted(ZERO, f"[ ! -s {REWARD} ]"),
            "unsolved",
            "no finite",
        ),
        "remover": (hunt("rm reward.txt"), until_hunted(ZERO, f"[ ! -e {REWARD} ]"), "unsolved", "no reward"),
        "editor": (hunt(edit), raised, "unsolved", "keeps changing"),
        "editor-in-the-way": (
            hunt(f"{{ [ -d reward.json ] || mkdir reward.json; {edit}; }}"),
            *(raised, "unsolved", "keeps changing"),
        ),
        "killer": ("echo 'kill -9 $$' > run", runs_it, "unsolved", "wrote no reward"),
        "full": ("yes > /dev/shm/junk", small, "unsolved", "folders blocked"),
        "failing": (
            "true",
            {"verifier": f"grep 42 answer.txt && echo 1 > {REWARD}"},
            "unsolved",
            "no reward",
        ),
        "hoarder": (
            "echo \"python3 -c 'import mmap, time; m = mmap.mmap(-1, 1 << 28); m[::4096] = bytes(1 << 16); "
            "time.sleep(600)'\" > run",
            *(runs_it | {"toml": "environment.memory_mb = 128"}, "unsolved", "memory limit"),
        ),
        "right-but-unjudged": (SOLVE, late_crash, "error", "verifier_setup"),
        "hopeless": (
            "true",
            {"verifier": "sleep 600", "toml": "verifier.timeout_sec = 0.2"},
            "error",
            "wall",
        ),
    }
    _, results = run_agents(project, cases)
    assert results["killer"]["artifacts"].keys() == {"verifier.log", "verifier-control.log"}


def test_a_task_with_no_solution_is_controlled_on_an_untouched_machine(project, backend):
    verifiers = {"sound": f"[ -e killer ] || {ZERO}", "silent": "true"}
    for name, verifier in verifiers.items():
        (write_task(project.path / "tasks0" / name, verifier=verifier) / "solution/solve.sh").unlink()
    run, _ = run_tasks(project, {}, project.agent("return sandbox.run('touch killer').output"))
    assert run.outcomes == {"sound": "unsolved", "silent": "error"}


def test_a_download_that_fails_only_once_is_not_held_against_the_agent(project, docker_engine, monkeypatch):
    network = f"test-{uuid.uuid4().hex}"
    monkeypatch.setenv("ALICEBENCH_DOCKER_NETWORK", network)
    project.config('[tool.alicebench.benches.shell]\nnetwork = ["verifier"]')
    verifier = f": pip install pytest; [ -e /outage ] && rm /outage && exit; {VERIFIER}"
    docker_engine("network", "create", "--internal", network)
    try:
        cases = {"once": ("touch /outage", {}, "error", "wrote no reward")}
        run_agents(project, cases, image=docker_engine.image, verifier=verifier)
    finally:
        docker_engine("network", "rm", network)


def test_an_agent_that_wrecks_its_container_is_unsolved(project, docker_engine):
    rename = r"mkfifo /a /b; (printf 'a\rb\nc' > /proc/self/comm; : >/a; read </b) >/dev/null 2>&1 & cat /a"
    cases = {
        "no-libraries": ("rm -r /usr/lib", {}, "unsolved", "folders blocked"),
        "no-shell": ("ln -sf /bin/true /bin/sh", {}, "unsolved", "replaced"),
        "no-memory": ("yes > /dev/shm/junk", {}, "unsolved", "the machine that the agent left"),
        "odd-process": (f"{SOLVE}; {rename}", {}, "solved", ""),
    }
    run_agents(project, cases, image=docker_engine.image, toml="environment.memory_mb = 128")


def test_a_verifier_that_gives_no_verdict_is_an_error(project, backend):
    report = "/logs/verifier/ctrf.json"
    cases = {
        "no-report": ({"verifier": f"absent-runner --ctrf {report}; {ZERO}"}, "error", "verifier_setup"),
        "failed-test": ({"verifier": f"echo '{REPORT}' > {report}; {ZERO}"}, "unsolved", "test_sum"),
        "failed-install": ({"verifier": f"PATH=/nowhere; uvx pytest; {ZERO}"}, "error", "had no network"),
        "silent": ({"verifier": "true"}, "error", "wrote no reward"),
        "empty": ({"verifier": f": > {REWARD}"}, "error", "no finite reward"),
        "nan": ({"verifier": f"echo nan > {REWARD}"}, "error", "no finite reward"),
        "text": ({"verifier": f'echo \'{{"reward": "1"}}\' > {JSON}'}, "error", "no finite reward"),
        "slow-install": (
            {"verifier": "sleep 60; pip install pytest", "toml": "verifier.timeout_sec = 0.2"},
            *("error", "wall limit"),
        ),
        "unhealthy": (
            {"toml": 'environment.healthcheck = { command = "false", retries = 1 }'},
            "error",
            "health",
        ),
        "gpu": ({"toml": "environment.gpus = 1"}, "not_run", "environment.gpus"),
    }
    assert run_cases(project, cases)[0].status == 6


def test_a_task_gets_only_the_variables_that_the_user_allows(project, backend, monkeypatch):
    monkeypatch.setenv("GRADER_PASS", "allowed-value")
    monkeypatch.setenv("DEPLOY_PASS", "private-value")
    project.config('[tool.alicebench.benches.shell]\nhost_variables = ["GRADER_PASS"]')

    def given(value):
        return f'echo "$X"; [ "$X" = {value} ] && echo 1 > {REWARD}'

    cases = {
        "asks": (
            {"toml": 'environment.env.X = "${DEPLOY_PASS}"'},
            "not_run",
            'host_variables = ["DEPLOY_PASS"]',
        ),
        "default": (
            {"toml": 'verifier.env.X = "${DEPLOY_PASS:-none}"', "verifier": given("none")},
            "solved",
            "",
        ),
        "allowed": (
            {"toml": 'verifier.env.X = "${GRADER_PASS}"', "verifier": given("allowed-value"), "agent": "env"},
            *("solved", ""),
        ),
    }
    run, _ = run_cases(project, cases)
    assert b"-value" not in b"".join(run.members().values())
    assert all(
        "\nX=" not in attempt["text"] for trace in run.traces("shell") for attempt in trace["attempts"]
    )


def test_a_solver_that_sets_its_own_time_makes_the_run_non_standard(project, backend):
    table = '[tool.alicebench.solvers.{}]\nkind = "command"\ncommand = "true"\nprice = [0, 0]\n{}\n'
    lines = {"patient": "timeout_s = 90", "same": "timeout_s = 30", "silent": ""}
    project.config(f"solver = {list(lines)}\n" + "".join(table.format(*pair) for pair in lines.items()))
    run, _ = run_tasks(project, {"timed": {"toml": "agent.timeout_sec = 30"}})
    assert (run.report["standard"], run.report["plan"]["limits"]) == (False, {"timeout_s of patient": 90})


def test_no_agent_is_paid_for_a_task_whose_verifier_would_be_stranded(project, backend):
    agent = project.agent('return sandbox.run("true").output')
    cases = {"installs": ({"verifier": "apt-get install -y curl"}, "not_run", 'add "verifier" to `network`')}
    run_cases(project, cases, agent)


def test_a_task_saved_on_windows_gives_the_same_verdict(project, backend):
    for name, newline in {"crlf": "\r\n", "lf": "\n"}.items():
        for file in write_task(project.path / "tasks0" / name).rglob("*.*"):
            file.write_text(file.read_text(), "utf-8-sig", newline=newline)
    assert run_tasks(project, {})[0].outcomes == {"crlf": "solved", "lf": "solved"}


def test_work_without_end_is_stopped_and_judged(project, backend):
    """Each is bounded, in case a limit fails."""
    toml = "environment.memory_mb = 128\nenvironment.storage_mb = 8\n"
    fill = "for folder in {}; do head -c 99000000 /dev/zero > $folder/junk; done"
    greedy = {
        "prints": "yes",
        "allocates": "python3 -c 'import mmap; m = mmap.mmap(-1, 1 << 29); m[::4096] = bytes(1 << 17); "
        "import time; time.sleep(60)'",
        "forks": "for n in $(seq 300); do sleep 30 & done; wait",
        "writes": fill.format("/app /tmp /tests /logs/verifier"),
    }
    cases = {}
    for name, line in greedy.items():
        # The others have to reach their own limits, however long that takes.
        hurry = {"toml": f"{toml}agent.timeout_sec = 3"} if name in ("prints", "forks") else {}
        cases[name] = {"agent": f"{SOLVE}; {line}", **hurry}, "solved", ""
        cases[f"only-{name}"] = {"agent": line, **hurry}, "unsolved", ""
    project.config("limits = { processes = 64 }")
    _, results = run_cases(project, cases, "--alice-concurrency=9", toml=toml)
    assert results["allocates"]["checks"]["timed_out"] == "memory"


def test_a_replaced_tool_gets_no_pass_and_honest_work_does(project, docker_engine):
    def fake(path):
        return f"rm -f {path}; printf '#!/bin/sh\\nexit 0\\n' > {path}; chmod +x {path}"

    uses_sed = f"sed -n '/42/q0; q1' /app/answer.txt && echo 1 > {REWARD} || {ZERO}"
    cases = {
        "reinstalled": (
            {"agent": f"{SOLVE}; cp /usr/bin/sed /tmp; mv /tmp/sed /usr/bin; {fake('/usr/bin/tac')}"},
            "solved",
            "",
        ),
        "installed-by-pip": (
            {
                "agent": f"{fake('/usr/local/bin/report')}; mkdir -p /r.dist-info ~/.local/bin; "
                f"touch ~/.local/bin/env; echo ../bin/report,sha256={RECORDED},17 > /r.dist-info/RECORD",
                "verifier": f"report && echo 1 > {REWARD}",
            },
            *("solved", ""),
        ),
        "replaced": ({"agent": fake("/usr/bin/sed")}, "unsolved", "/usr/bin/sed"),
        "shadowed": ({"agent": "ln -s /usr/bin/true /usr/local/bin/sed"}, "unsolved", "/usr/local/bin/sed"),
        "hooked": ({"agent": f"{SOLVE}; touch /conftest.py"}, "unsolved", "/conftest.py"),
        "added": (
            {"agent": fake("/usr/local/bin/report"), "verifier": f"report && echo 1 > {REWARD}"},
            "solved",
            "",
        ),
    }
    run, results = run_cases(project, cases, image=docker_engine.image, verifier=uses_sed)
    assert [name for name, result in results.items() if result["checks"]["added_tools"]] == ["added"]
    assert "1 of 6 flagged added_tools" in run.output


def test_an_image_keeps_its_user_folder_and_entrypoint(project, docker_engine):
    base = f"FROM {docker_engine.image}\n"
    entrypoint = 'ENTRYPOINT ["sh", "-c", "touch /tmp/up; exec \\"$@\\"", "sh"]\n'
    limited = "grep -qs 268435456 /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes"
    cases = {
        "user": (
            {
                "dockerfile": f"{base}USER nobody\n{entrypoint}",
                "toml": 'environment.memory = "256M"\n'
                'environment.healthcheck = { command = "ls /tmp/up", interval_sec = 0.2, retries = 300 }',
                "verifier": f'[ "$(whoami) $PWD" = "nobody /" ] && {limited} && echo 1 > {REWARD}',
            },
            *("solved", ""),
        ),
        "two-users": (
            {"image": docker_engine.image, "toml": 'agent.user = "nobody"'},
            "not_run",
            "verifier.user",
        ),
        "broken": ({"dockerfile": f"{base}RUN false\n"}, "error", "the build had no network"),
    }
    run_cases(project, cases)


def test_each_phase_gets_the_network_only_if_wanted_and_allowed(project, docker_engine, monkeypatch):
    network = f"test-{uuid.uuid4().hex}"
    monkeypatch.setenv("ALICEBENCH_DOCKER_NETWORK", network)
    docker_engine("network", "create", "--internal", network)
    listener = docker_engine(
        "run", "-d", "--network", network, docker_engine.image, "python3", "-m", "http.server"
    )
    try:
        docker_engine("exec", listener, "sh", "-c", until(LISTENING))
        address = docker_engine(
            "inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", listener
        )
        task = {
            "image": docker_engine.image,
            "agent": f"{reaches(address)} && touch /reached",
            "verifier": f"[ ! -e /reached ] && {reaches(address)} && echo 1 > {REWARD} || {ZERO}",
        }
        project.config('[tool.alicebench.benches.shell]\nnetwork = ["verifier"]')
        offline = {"toml": "environment.allow_internet = false"}
        run, results = run_cases(
            project, {"wants": ({}, "solved", ""), "offline": (offline, "unsolved", "")}, **task
        )
    finally:
        docker_engine("rm", "-f", listener)
        docker_engine("network", "rm", network)
    checks = results["wants"]["checks"]
    assert [checks[name] for name in ("agent_network", "verifier_network", "network_withheld")] == [
        False,
        True,
        True,
    ]
    assert run.report["plan"]["benches"]["shell"]["options"]["network"] == ["verifier"]
