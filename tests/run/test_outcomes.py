import json
from xml.etree import ElementTree as ET

import pytest

from tests.project import EXACT

BODY = """
attempt = solver.solve(case)
match case.id:
    case "c0":
        assert judge.exact(case, attempt)
    case "c1":
        assert "a1" in attempt.text
    case "c2":
        assert "Paris" in attempt.text
    case "c3":
        raise KeyError("oops")
    case "c4":
        pass
    case "c5":
        judge.exact(case, attempt.but(text="wrong"))
    case "c6":
        pytest.skip("not today")
    case "c7":
        raise SystemExit(0)
    case "c8":
        if not attempt.text:
            assert attempt.text
    case "c9":
        assert judge.exact(case, attempt) and False
    case "c10":
        judge.guess(case, attempt)
    case "c11":
        pytest.fail("no good")
"""


def test_each_way_that_a_body_can_end(project):
    project.bench(cases=12, body=BODY)
    run = project.pytest()
    assert list(run.outcomes.values()) == [
        *["solved", "solved", "unsolved", "error", "error", "unsolved"],
        *["not_run", "error", "error", "unsolved", "error", "unsolved"],
    ]
    assert [result["score"] for result in run.results] == [100, 100] + [0] * 10
    assert "judged nothing" in run.results[4]["reason"]
    assert "choose from" in run.results[10]["reason"]
    assert "4 failed, 2 passed, 1 skipped, 5 errors" in run.output
    assert "Traceback" not in run.output.partition("= FAILURES =")[2].partition("= alicebench =")[0]
    assert run.status == 6
    assert run.report["complete"] is False


WEIGHING = """
wrong = solver.solve(case).but(text="wrong")
match case.id:
    case "c0":
        assert judge.exact(case, wrong) or wrong.text == "wrong"
    case "c1":
        assert not judge.exact(case, wrong)
    case "c2":
        assert judge.exact(case, wrong) or wrong.text == "right"
    case "c3":
        assert [judge.exact(case, wrong)]
    case "c4":
        assert judge.exact(case, wrong) or wrong.text
        judge.exact(case, wrong)
    case "c5":
        assert wrong.text and (judge.exact(case, wrong) or wrong.text == "wrong")
    case "c6":
        assert judge.exact(case, wrong) and not wrong.truncated
"""


def test_an_assertion_that_weighs_a_false_verdict_has_the_last_word(project):
    project.bench(cases=7, body=WEIGHING)
    run = project.pytest()
    assert list(run.outcomes.values()) == ["solved"] * 2 + ["unsolved"] * 3 + ["solved", "unsolved"]
    assert [result["score"] for result in run.results] == [100, 100, 0, 0, 0, 100, 0]


def test_an_attempt_from_another_thread_can_be_judged_by_an_assertion(project):
    body = """
import asyncio
attempt = asyncio.run(asyncio.to_thread(solver.solve, case))
assert attempt.text == "a0"
"""
    project.bench(cases=2, body=body)
    assert project.pytest().outcomes == {"c0": "solved", "c1": "unsolved"}


def test_a_solvers_own_assertion_is_neither_a_verdict_nor_a_judge(project):
    project.bench(cases=3, body="solver.solve(case)")
    run = project.pytest(project.agent("assert case.id != 'c1'\nreturn None if case.id == 'c2' else 'x'"))
    assert set(run.outcomes.values()) == {"error"}
    reasons = [result["reason"] for result in run.results]
    assert "judged nothing" in reasons[0]
    assert "inside the solver" in reasons[1]
    assert "returned NoneType" in reasons[2]
    assert run.score()["graded_score"] is None
    assert run.report["cost_usd"] is None


def test_errors_stay_in_the_denominator(project):
    project.bench(cases=10)
    run = project.pytest(
        project.agent("if case.id == 'c9': 1 / 0\nreturn 'no' if case.id == 'c8' else 'a' + case.id[1]")
    )
    score = run.score("quiz")
    assert (score["score"], score["solved"], score["error"]) == (80, 8, 1)
    assert score["graded_score"] == pytest.approx(800 / 9)
    assert "8/10" in run.output
    assert "8/9" in run.output


def test_exit_statuses(project):
    project.bench()
    assert project.pytest().status == 0
    null = project.pytest("--alice-solver=null")
    assert (null.status, null.score()["score"], null.score()["selfcheck"]) == (1, 0, True)
    assert "null (self-check)" in null.output
    assert "null (self-check)" in (null.folder / "summary.md").read_text()
    nothing = project.pytest("-m", "visual")
    assert nothing.status == 5
    assert not nothing.folder.exists()


def test_a_solver_sees_nothing_hidden(project):
    project.bench(cases=1)
    project.jsonl("quiz.jsonl", [{"id": "c0", "prompt": "q", "answer": "CANARY", "hint": "CANARY"}])
    run = project.pytest(project.agent("return repr([case, vars(case), sandbox, dict(os.environ)])"))
    assert "c0" in run.traces("quiz")[0]["attempts"][0]["text"]
    assert "CANARY" not in run.traces("quiz")[0]["attempts"][0]["text"]


def test_private_text_stays_in_the_run_folder(project):
    project.bench(options='axis="agentic", private=True', body=f"print('QUESTION')\n{EXACT}")
    project.jsonl("quiz.jsonl", [{"id": f"c{n}", "prompt": "QUESTION", "answer": "ANSWER"} for n in range(2)])
    agent = project.agent("if case.id == 'c1': raise ValueError(case.prompt)\nreturn 'REPLY'")
    run = project.pytest(agent, "--junitxml=junit.xml", "-o", "junit_logging=all")
    assert run.outcomes == {"c0": "unsolved", "c1": "error"}
    members = run.members()
    assert set(members) >= {"report.json", "summary.md"}
    public = b"".join(members.values()).decode() + (project.path / "junit.xml").read_text()
    assert not any(word in public for word in ("QUESTION", "ANSWER", "REPLY"))
    assert "REPLY" in json.dumps(run.traces("quiz"))
    assert "withheld" in project.alicebench("verify", str(run.bundle)).output.lower()


@pytest.mark.parametrize("scope", ["function", "session"])
def test_fixtures_can_be_overridden(project, scope):
    project.write(
        "conftest.py",
        f"""import pytest
class Mine:
    def solve(self, case): return "a0"
    def exact(self, case, attempt): return attempt.text == "a" + case.id[1]
@pytest.fixture(scope="{scope}")
def solver(): return Mine()
@pytest.fixture(scope="{scope}")
def judge(): return Mine()
@pytest.fixture(scope="{scope}")
def sandbox(): return "my sandbox"
""",
    )
    project.bench(cases=2, fixtures="sandbox", body=f"assert sandbox == 'my sandbox'\n{EXACT}")
    run = project.pytest("-n", "2")
    assert run.outcomes == {"c0": "solved", "c1": "unsolved"}
    assert (run.score()["solver"], run.score()["selfcheck"]) == ("fixture", False)
    assert run.traces("quiz")[1]["attempts"][0]["text"] == "a0"
    assert ("not session-scoped" in run.output) == (scope == "function")


def test_skip_marks_and_broken_fixtures_call_no_solver(project):
    project.bench("skipped", marks="@pytest.mark.skipif(True, reason='later')")
    project.bench("broken", fixtures="database")
    project.bench("fine")
    project.write("conftest.py", "import pytest\n@pytest.fixture(scope='session')\ndef database(): 1 / 0")
    run = project.pytest(
        project.agent("open('calls', 'a').write(case.bench + ' ')\nreturn 'x'"), "--alice-concurrency=9"
    )
    assert (project.path / "calls").read_text().split() == ["fine"] * 3
    assert {r["bench"]: r["outcome"] for r in run.results} == {
        "skipped": "not_run",
        "broken": "error",
        "fine": "unsolved",
    }


def test_junit_under_xdist(project):
    project.bench(body=f"time.sleep(0.2)\n1 / (case.id != 'c2')\nassert case.id != 'c1'\n{EXACT}")
    project.pytest("-n", "2", "-W", "error", "--junitxml=junit.xml")
    suite = ET.parse(project.path / "junit.xml").find("testsuite")
    properties = [(p.get("name"), p.get("value")) for p in suite.iter("property")]
    assert properties.count(("alicebench.score.reference (self-check).bench.quiz", "33.33")) == 1
    cases = sorted(suite.iter("testcase"), key=lambda case: case.get("name"))
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["error"]]
    assert all(float(case.get("time")) >= 0.2 for case in cases)
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("3", "1", "1")

    project.config("junit_case_properties = true")
    project.pytest("--junitxml=junit.xml")
    outcomes = ET.parse(project.path / "junit.xml").findall(
        ".//testcase//property[@name='alicebench.outcome']"
    )
    assert [found.get("value") for found in outcomes] == ["solved", "unsolved", "error"]


def test_a_precondition_judges_nothing_and_templates_do_no_harm(project):
    project.write("page.j2", "{% if reply %}{{ reply }}{% endif %}")
    body = """
import jinja2
assert case.prompt
attempt = solver.solve(case)
template = jinja2.Environment(loader=jinja2.FileSystemLoader(".")).get_template("page.j2")
page = template.render(reply=attempt.text)
if case.id == "c1":
    assert page == "a1"
"""
    project.bench(cases=2, body=body)
    assert project.pytest().outcomes == {"c0": "error", "c1": "solved"}


def test_a_private_case_is_not_quoted_by_a_skip_or_a_halt(project):
    body = """
from pytest_alicebench.fixtures import current
if case.id == "c1":
    current().halt("refused " + "SECRET".lower())
pytest.skip("SECRET".lower())
"""
    project.bench(options='axis="agentic", private=True', body=body)
    run = project.pytest("--alice-concurrency=1")
    assert set(run.outcomes.values()) == {"not_run"}
    assert not any(b"secret" in content for content in run.members().values())


def test_a_benchmark_that_a_conftest_hook_skips_costs_nothing(project):
    hook = "import pytest\ndef pytest_runtest_setup(item):\n    if 'later' in item.name: pytest.skip('no')"
    project.write("conftest.py", hook)
    project.bench("first")
    project.bench("later")
    project.pytest(
        project.agent("print(case.bench, file=open('calls', 'a'))\nreturn ''"), "--alice-concurrency=9"
    )
    assert project.lines("calls") == ["first"] * 3


def test_under_another_tracer_a_body_still_has_to_judge(project):
    project.write("conftest.py", "import sys\nsys.settrace(lambda *_: None)")
    project.bench(body="solver.solve(case)")
    project.write("test_quiz.py", "\n".join([*project.lines("test_quiz.py"), "def unused(): assert False"]))
    project.bench("checked", body="text = solver.solve(case).text\nassert text")
    run = project.pytest(project.agent("import pytest\nif case.id == 'c2': pytest.fail('down')\nreturn 'x'"))
    assert [result["outcome"] for result in run.results] == ["solved"] * 2 + ["error"] * 4


def test_no_gate_passes_on_a_solver_that_was_never_asked(project):
    project.write(
        "test_own.py",
        "import pytest\n@pytest.mark.bench('own.jsonl', axis='code')\ndef test_own(case):\n assert case.id",
    )
    project.jsonl("own.jsonl", [{"id": "a", "prompt": "q", "answer": "a"}])
    assert project.pytest().status == 0
    assert project.pytest("--alice-min-score=50").status == 6
