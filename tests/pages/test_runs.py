import base64
import hashlib
import shutil

import pytest

from tests.model_server import ModelServer
from tests.pages.samples import REFERENCES, UI, Listener, moving, replies, scenes

pytestmark = pytest.mark.usefixtures("renderer")
JUDGE = ["--alice-judge=openai:eye", "--alice-price=0,0"]
# Written from the prompt alone, with elements and a timer where the reference has a canvas and frames.
OTHER_SNAKE = """<!doctype html><p id="score">Score: 0</p><div id="scene" style="height: 500px"></div><script>
let body = [10, 9, 8, 7, 6, 5, 4, 3, 2].map((x) => [x, 10]), way, points = 0;
const draw = () => (scene.innerHTML = body.map(([x, y]) =>
  `<i style="position: absolute; left: ${x * 30}px; top: ${y * 30}px; padding: 14px; background: green"></i>`
).join(""));
document.addEventListener("keydown", (event) => {
  if (!way) setInterval(() => {
    body.unshift([body[0][0] + way[0], body[0][1] + way[1]]);
    body[0] == "10,7" ? (score.textContent = "Score: " + ++points) : body.pop();
    draw();
  }, 125);
  way = { 37: [-1, 0], 38: [0, -1], 39: [1, 0], 40: [0, 1] }[event.keyCode];
});
function sceneState() { return { headX: body[0][0], headY: body[0][1] } }
draw();
</script>"""


def parts(result):
    return tuple(round(result["checks"][name]) for name in ("completeness", "interactivity"))


def test_all_twelve_references_pass_and_their_files_are_attested(project):
    run = project.pytest(UI, "-m", "ui and full")
    assert list(run.outcomes.values()) == ["solved"] * 12, run.output
    assert "visual quality unjudged, so the score is partial" in run.output
    members = run.members()
    for result in run.results:
        assert (result["checks"]["visual"], result["checks"]["partial"]) == (None, True)
        assert sorted(result["artifacts"]) == ["clip.mp4", "page.html", "still.png"]
        for path in result["artifacts"].values():
            assert hashlib.sha256(members[path]).hexdigest() in path
    assert run.report["sandboxes"][0]["backend"] == "chromium"
    assert project.alicebench("verify", run.bundle).status == 0


def test_a_game_is_scored_by_what_input_does_to_it(project):
    deaf = (REFERENCES / "snake-game.html").read_text().replace("onkeydown =", "const unused =")
    boastful = moving(
        more="""<p id="score">0</p><script>let n = 0; onkeydown = () => n++;
        sceneState = () => ({ headX: n, headY: -n })</script>"""
    )
    project.jsonl("pages.jsonl", ({"case": "snake-game", "reply": p} for p in (OTHER_SNAKE, deaf, boastful)))
    run = project.pytest(UI, "-m", "ui and full", "-k", "snake", "--alice-solver=replay:pages.jsonl")
    other, ignoring, boasting = run.results
    assert (other["outcome"], other["score"]) == ("solved", 100), run.output
    assert (ignoring["outcome"], parts(ignoring)) == ("unsolved", (100, 40))
    assert "headY is 10 with input and 10 without" in ignoring["reason"]
    assert parts(boasting) == (100, 40)
    assert "the picture is the same as without input" in boasting["reason"]


def test_each_flaw_loses_its_own_points_and_only_shown_pages_are_judged(project, monkeypatch):
    project.config("[tool.alicebench.benches.ui]\nframe_cpu_s = 4")
    with Listener() as listener, ModelServer(lambda request: request.verdict(8)) as server:
        server.export(monkeypatch)
        pages = {
            "hangs": moving(more="<script>setTimeout(() => { for (;;); }, 300)</script>"),
            "sound": moving(),
            "silent": "",
            "blank": '<html><canvas id="scene"></canvas></html>',
            "frozen": moving().replace("slide 2s", "none"),
            "throws": moving("red", "<script>setTimeout(() => missing(), 300)</script>"),
            "calls": moving("blue", f"<script>fetch('http://{listener.tcp}/').catch(() => 0)</script>"),
            "unnamed": moving("gold").replace('id="scene"', ""),
            "borrows": moving(more=f'<img src="http://{listener.tcp}/a.png">'),
        }
        run = project.pytest(*scenes(project, pages), replies(project, "pages.jsonl", pages), *JUDGE)
        assert listener.heard() == set()
    found = {r["case"]: (r["outcome"], r["score"], *parts(r)) for r in run.results}
    assert found == {
        "sound": ("solved", 92, 100, 100),
        "frozen": ("unsolved", 77, 100, 50),
        "throws": ("unsolved", 77, 100, 50),
        "calls": ("unsolved", 77, 50, 100),
        "unnamed": ("unsolved", 77, 50, 100),
        "silent": ("unsolved", 0, 0, 0),
        "blank": ("unsolved", 0, 0, 0),
        "hangs": ("unsolved", 0, 0, 0),
        "borrows": ("unsolved", 0, 0, 0),
    }, run.output
    for reason in ("never yields", "is blank", "nothing moves", "missing is not defined", "reached outside"):
        assert reason in run.output
    assert [len(request.images) for request in server.requests] == [2] * 5
    assert "- A square moves right." in server.requests[0].system
    [sound] = (result for result in run.results if result["case"] == "sound")
    still = base64.b64encode(run.members()[sound["artifacts"]["still.png"]]).decode()
    assert any(request.images[0]["image_url"]["url"].endswith(still) for request in server.requests)


def test_a_second_run_gives_the_same_hashes_and_asks_the_judge_nothing(project, monkeypatch):
    arguments = [*scenes(project, ["square"]), replies(project, "pages.jsonl", {"square": moving()}), *JUDGE]
    with ModelServer(lambda request: request.verdict(3, "a poor square")) as server:
        server.export(monkeypatch)
        [first], [second] = (project.pytest(*arguments).results for _ in range(2))
    assert (first["artifacts"], len(server.requests)) == (second["artifacts"], 1)
    assert (second["outcome"], second["reason"]) == ("unsolved", "visual quality is 30: a poor square")


def test_a_check_that_two_requirements_share_holds_only_if_both_do(project):
    elements = [{"selector": "#scene", "text": "absent"}, {"selector": "#scene"}]
    run = project.pytest(
        *scenes(project, ["a"], elements=elements), replies(project, "a.jsonl", {"a": moving()})
    )
    assert run.results[0]["checks"]["shows #scene"] is False


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("exit 1", "will not start"),
        # This browser starts, but a builtin hides the control page's canvas from its script.
        ('exec {} "$@" --js-flags=--expose-gc-as=canvas', "control page blank"),
    ],
)
def test_a_broken_browser_is_an_error_with_no_judge_call(project, monkeypatch, script, reason):
    from pytest_alicebench.pages.programs import chromium

    wrapper = project.write("browser", f"#!/bin/sh\n{script.format(chromium())}\n")
    wrapper.chmod(0o755)
    monkeypatch.setenv("ALICEBENCH_CHROMIUM", str(wrapper))
    with ModelServer() as server:
        server.export(monkeypatch)
        run = project.pytest(
            *scenes(project, ["a"]), replies(project, "pages.jsonl", {"a": moving()}), *JUDGE
        )
    assert (run.status, run.outcomes, server.requests) == (6, {"a": "error"}, []), run.output
    assert reason in run.results[0]["reason"]


def test_a_missing_program_is_not_run_and_names_the_remedy(project, monkeypatch):
    from pytest_alicebench.pages.programs import chromium

    monkeypatch.setenv("ALICEBENCH_CHROMIUM", chromium())
    monkeypatch.setenv("PATH", str(project.path))
    assert not shutil.which("ffmpeg")
    run = project.pytest(UI, "-m", "ui")
    assert (run.status, set(run.outcomes.values())) == (6, {"not_run"})
    assert "apt install ffmpeg" in run.results[0]["reason"]
