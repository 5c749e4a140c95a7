import itertools

import pytest

TIMED = """
start = time.time()
print(case.id, file=open('started', 'a'))
{work}
print(case.id, os.getpid(), start, time.time(), file=open('calls', 'a'))
return {reply}
"""


def timed_agent(project, work, reply="'a' + case.id[1:]"):
    return project.agent(TIMED.format(work=work, reply=reply))


def await_starts(count):
    return f"wait_until(lambda: len(lines('started')) >= {count})"


def peak(project):
    calls = [line.split() for line in project.lines("calls")]
    changes = sorted((float(call[column]), step) for call in calls for column, step in ((2, 1), (3, -1)))
    return max(itertools.accumulate(step for _, step in changes))


@pytest.mark.parametrize("workers", ["0", "3"])
def test_concurrency_holds_with_any_number_of_workers(project, workers):
    project.bench("first", cases=3)
    project.bench("second", cases=37)
    # The pause gives a call too many its chance to start.
    agent = timed_agent(project, f"{await_starts(20)}\ntime.sleep(0.3)")
    run = project.pytest(agent, "-n", workers, "--alice-concurrency=20")
    assert (run.status, len(project.lines("calls")), peak(project)) == (0, 40, 20)


def test_an_agent_gets_one_attempt_per_worker_and_slow_items_are_spread(project):
    project.bench(cases=44)
    project.pytest(
        timed_agent(project, f"{await_starts(4)}\ntime.sleep(0.3 * (int(case.id[1:]) < 4))"), "-n", "4"
    )
    slow = [line.split() for line in project.lines("calls") if int(line.split()[0][1:]) < 4]
    assert len({process for _, process, *_ in slow}) == 4
    assert peak(project) == 4


def test_an_explicit_dist_is_respected(project):
    project.bench(cases=6)
    project.pytest(timed_agent(project, "time.sleep(0.05)"), "-n", "2", "--dist=loadfile")
    assert len({line.split()[1] for line in project.lines("calls")}) == 1


@pytest.mark.parametrize("workers", ["0", "2"])
def test_exit_first_stops_the_spending(project, workers):
    project.bench(cases=40)
    judged = """wait_until(lambda: '"unsolved"' in str(lines('out1/journal.jsonl')))"""
    agent = timed_agent(project, f"{await_starts(4)} if case.id == 'c2' else {judged}", reply="'a0'")
    run = project.pytest(agent, "-x", "-n", workers, "--alice-concurrency=4")
    assert len(project.lines("calls")) == 4
    assert (run.status, run.score()["not_run"]) == (6, 36)
    assert project.alicebench("verify", str(run.bundle)).status == 0


def test_a_long_run_shows_progress(project):
    project.bench(cases=3)
    project.write("conftest.py", "from pytest_alicebench.run import progress\nprogress.FIRST_AFTER_S /= 3")
    # pytester keeps the run's output in this file.
    agent = timed_agent(project, "wait_until(lambda: case.id != 'c2' or '2/3 done' in str(lines('stdout')))")
    run = project.pytest(agent, "--alice-price=0,0")
    assert "2/3 done, 1 in flight, score so far 100.0, spent $0.00, about" in run.output


def test_keys_are_masked_everywhere(project, monkeypatch):
    key = 'sk-very"secret-0123456789'
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "aws-secret-0123456789")
    project.bench(body="attempt = solver.solve(case)\nassert os.environ['OPENAI_API_KEY'] == case.id")
    agent = project.agent(
        "key = os.environ['OPENAI_API_KEY']\nprint(key, os.environ['AWS_SECRET_ACCESS_KEY'])\n"
        "if case.id == 'c0': raise OSError(key)\nreturn key"
    )
    run = project.pytest(agent, "--junitxml=junit.xml", "-o", "junit_logging=all")
    stored = [path.read_bytes() for path in (*run.folder.rglob("*.*"), project.path / "junit.xml")]
    assert not any(
        b"secret-01234" in content for content in [run.output.encode(), *stored, *run.members().values()]
    )
    assert run.traces("quiz")[1]["attempts"][0]["text"] == "[redacted]"


def test_an_ordinary_tests_patches_reach_no_body(project):
    project.bench("a")
    project.write(
        "test_b.py",
        "import time, agent\ndef test_b(monkeypatch):\n"
        "    monkeypatch.setattr(agent, 'Attempt', lambda text: 'mocked')\n    time.sleep(1)",
    )
    project.bench("c", cases=8)
    run = project.pytest(
        timed_agent(project, "time.sleep(0.1)", "Attempt(text='a' + case.id[1:])"), "--alice-concurrency=2"
    )
    assert (run.status, run.score()["solved"]) == (0, 11)


def test_a_masked_word_changes_neither_keys_nor_verdicts(project, monkeypatch):
    monkeypatch.setenv("TENANT", "alice")
    monkeypatch.setenv("FIELD", "text")
    project.config(
        'solver = "alice"\nsolvers.alice = { kind = "python", function = "agent:solve" }\n'
        'solvers.other = { kind = "http", headers = { A = "${TENANT}", B = "${FIELD}" } }'
    )
    project.bench()
    project.jsonl("quiz.jsonl", [{"id": "alice", "prompt": "Who are you?", "answer": "alice"}])
    project.agent("return 'alice'")
    run = project.pytest("-n", "1", timeout=60)
    assert run.outcomes == {"alice": "solved"}
    assert run.traces("quiz")[0]["attempts"][0]["text"] == "[redacted]"


def test_an_interrupt_raised_by_a_body_on_a_thread_does_not_hang_the_run(project):
    project.bench(body="raise KeyboardInterrupt")
    assert set(project.pytest("--alice-concurrency=2", timeout=60).outcomes.values()) == {"error"}
