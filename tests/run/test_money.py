import sqlite3

import pytest

# At this price an attempt's ceiling is $0.30, all of it output.
PRICED = """
solver = "alice"
[tool.alicebench.solvers.alice]
kind = "python"
function = "agent:solve"
price = [0, 100]
max_tokens = 3000
"""


def paid_agent(project, tokens=3000, before=""):
    project.agent(
        f"print(case.id, file=open('calls', 'a'))\n{before}\n"
        f"return Attempt(text='a' + case.id[1:], usage=Usage(output_tokens={tokens}))"
    )


def test_a_budget_holds_across_workers_and_resumes(project):
    project.config(PRICED)
    project.bench(cases=10)
    paid_agent(project, before="time.sleep(0.1)")
    run = project.pytest("-n", "4", "--alice-budget=1", "--alice-concurrency=10")
    score = run.score()
    assert (score["solved"], score["not_run"], len(project.lines("calls"))) == (3, 7, 3)
    assert run.report["cost_usd"] == pytest.approx(0.9)
    assert score["cost_per_correct"] == pytest.approx(0.3)
    assert run.status == 6
    assert "raise --alice-budget" in run.output

    resumed = project.pytest("--alice-resume", "--alice-budget=1.5", out=run.folder)
    assert (resumed.score()["solved"], len(project.lines("calls"))) == (5, 5)
    assert resumed.report["cost_usd"] == pytest.approx(1.5)
    assert project.alicebench("verify", str(run.folder / "bundle.1.tar.zst")).status == 0


@pytest.mark.parametrize(("tokens", "calls"), [(1000, 8), (4500, 2)])
def test_calls_cheaper_or_dearer_than_their_ceiling(project, tokens, calls):
    project.config(PRICED)
    project.bench(cases=10)
    paid_agent(project, tokens, before="time.sleep(0.05)")
    run = project.pytest("--alice-budget=1", "--alice-concurrency=10")
    assert len(project.lines("calls")) == calls
    assert run.report["cost_usd"] <= 1


def test_a_dead_workers_reservation_stays_charged(project):
    project.config(PRICED)
    project.bench(cases=6)
    paid_agent(project, before="if case.id == 'c0': os._exit(1)")
    run = project.pytest("-n", "1", "--alice-budget=1")
    assert (run.score()["error"], run.score()["solved"]) == (1, 2)
    assert run.report["cost_usd"] == pytest.approx(0.9)
    assert "1 calls never reported their usage" in run.output


def test_the_daily_limit_is_shared_by_simultaneous_runs(project, home, midday):
    project.config("daily_limit_usd = 1.5\n" + PRICED)
    project.bench(cases=4)
    paid_agent(project, before="time.sleep(0.2)")
    runs = [project.start(out=f"run{n}") for n in range(2)]
    output = "".join(run.communicate()[0] for run in runs)
    assert len(project.lines("calls")) == 5
    assert "daily limit" in output
    ledger = sqlite3.connect(home / "ledger" / "ledger.sqlite")
    assert ledger.execute("SELECT TOTAL(usd) FROM charges").fetchone()[0] == pytest.approx(1.5)


def test_a_damaged_ledger_stops_spending(project, home):
    project.config(PRICED)
    project.bench()
    paid_agent(project)
    (home / "ledger").mkdir()
    (home / "ledger" / "ledger.sqlite").write_text("not a database" * 100)
    run = project.pytest()
    assert (run.status, project.lines("calls")) == (6, [])
    assert "is unusable" in run.output


@pytest.mark.parametrize(
    ("cases", "arguments", "status", "message"),
    [
        (50, [], 0, "no cap applies"),
        (51, ["-n", "2"], 4, "more than 50 attempts"),
        (51, ["--alice-approve"], 0, "no cap applies"),
        (51, ["--alice-price=0,0", "-m", "full"], 0, "$0.00"),
        (3, ["--alice-budget=5"], 4, "no budget can hold"),
        (3, ["--alice-price=0,100", "-m", "small"], 4, "small or full tier needs approval"),
        (4, ["--alice-price=0,100"], 0, "4 passed"),
        (3, ["--alice-price=0,100", "--alice-seeds=2"], 4, "$2.46"),
    ],
)
def test_only_micro_validation_starts_unasked(project, cases, arguments, status, message):
    project.bench(cases=cases)
    paid_agent(project, tokens=1)
    run = project.pytest("--alice-solver=python:agent:solve", *arguments)
    assert run.status == status
    assert message in run.output
    assert len(project.lines("calls")) == (0 if status else cases)
    assert run.folder.exists() == (status == 0)


def test_a_configured_budget_caps_but_does_not_approve(project):
    project.config("budget = 50\n" + PRICED)
    project.bench()
    paid_agent(project)
    assert project.pytest("-m", "full").status == 4


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_plan_runs_nothing(project, workers):
    project.config(PRICED)
    project.bench(cases=10, marks="@pytest.mark.seeds(3)")
    project.write("test_plain.py", "def test_plain(): assert False")
    paid_agent(project)
    run = project.pytest("--alice-plan", "-n", workers)
    assert (run.status, project.lines("calls"), run.folder.exists()) == (0, [], False)
    assert "quiz tiny alice 30 30 $9.00" in " ".join(run.output.split())


@pytest.mark.parametrize(
    ("arguments", "cost"),
    [(["--alice-price=1,1", "--alice-concurrency=20"], 0.8), ([], 0.8), (["--alice-price=0,0"], 8)],
)
def test_a_cost_that_the_agent_reports_is_counted(project, midday, arguments, cost):
    project.config("daily_limit_usd = 1")
    project.bench(cases=20)
    run = project.pytest(project.agent("time.sleep(0.02)\nreturn Attempt(cost_usd=0.4)"), *arguments)
    assert run.report["cost_usd"] == pytest.approx(cost)


def test_a_body_that_catches_a_refusal_makes_no_verdict_of_it(project):
    project.config(PRICED)
    project.bench(
        body="try:\n    text = solver.solve(case).text\nexcept Exception:\n    text = ''\nassert text"
    )
    paid_agent(project, before="1 / (case.id != 'c1')")
    assert project.pytest("--alice-budget=0.7").outcomes == {"c0": "solved", "c1": "error", "c2": "not_run"}
