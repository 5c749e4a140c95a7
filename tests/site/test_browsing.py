"""The site in real Chromium, opened from files."""

import base64
import csv
import io
import json
import re
import shlex
import shutil

import pytest

from pytest_alicebench.pages.standings import Clip, Standings
from pytest_alicebench.plan import CasePlan
from pytest_alicebench.records import Attempt, Trace, Verdict
from pytest_alicebench.scoring.ratings import Game, ratings
from pytest_alicebench.site.charts import Box
from pytest_alicebench.stored import StoredRun
from tests.pages.conftest import renderer  # noqa: F401
from tests.project import BENCHES, REPOSITORY, wait_until
from tests.site.conftest import patient
from tests.site.runs import STRANGER, everything, report, signed, site

PLAYS = """video => new Promise((done, fail) => {
  video.ontimeupdate = () => video.currentTime > 0 && done();
  setTimeout(() => fail("it never played"), 120000);
})"""
HOSTILE = (
    "=cmd|'/c calc'!A1 \"'></script></title><img src=x onerror=alert(1)><script>alert(2)</script>"
    "[a](javascript:alert(3)) {{7*7}} ../../x \x1b[2J\u202e"
)


def test_from_the_landing_page_to_a_failed_attempt_and_its_certificate(project, page):
    project.bench()
    project.bench("secret", options='axis="agentic", private=True')
    project.jsonl("secret.jsonl", [{"id": "s", "prompt": "hush-prompt", "answer": "hush-answer"}])
    run = project.pytest(project.agent("return {'q0': 'a0', 'q2': 'a2'}.get(case.prompt, case.prompt + '?')"))
    out = project.path / "site"
    assert site(out, run.folder).exit_code == 0
    assert b"hush" not in everything(out)

    page.goto((out / "index.html").as_uri())
    page.get_by_role("link", name="quiz").first.click()
    page.click("a.seed.unsolved")
    page.wait_for_selector(".rivals", state="attached")
    assert page.inner_text("h1") == "c1 unsolved"
    assert page.locator("pre").all_inner_texts() == ["q1", "q1?"]
    assert page.inner_text(".reason") == run.results[1]["reason"]
    page.keyboard.press("ArrowRight")
    page.wait_for_selector("h1:has-text('c2')")
    page.get_by_role("link", name="Certificate").click()
    page.wait_for_selector("h1:has-text('intact and trusted')")
    page.wait_for_load_state()
    _, verb, copy = shlex.split(page.inner_text("pre"))
    verified = project.alicebench(verb, out / copy)
    assert verified.status == 0
    assert all(value in verified.output for value in page.locator("dd.mono").all_inner_texts()[:2])


def test_the_grid_sorts_filters_and_draws_rows_as_they_are_reached(tmp_path, page):
    site(out := tmp_path / "site", signed(tmp_path / "run", report({"a": 300, "b": 290}, cases=400, seeds=2)))
    page.goto((out / "bench-quiz.html").as_uri())
    cases = page.locator("#grid tbody td:first-child")

    def shown():
        return [text.split()[0] for text in cases.all_inner_texts()]

    assert page.locator("details[open] .rung").all_inner_texts() == ["100.0", "50.0", "100.0", "45.0"]
    drawn = cases.count()
    assert drawn < 200
    cases.last.scroll_into_view_if_needed()
    cases.nth(drawn).wait_for()
    page.get_by_role("button", name="b").click()
    assert shown()[0] == "c290"
    page.select_option("[name=outcome]", "Solvers disagree")
    page.get_by_role("button", name="Case").dblclick()
    assert shown() == [f"c{n}" for n in range(299, 289, -1)]
    page.fill("[name=text]", "answer to c295")
    assert page.locator(".why").all_inner_texts() == ["wrong answer to c295"]
    page.locator("a.seed.unsolved").last.click()
    page.wait_for_selector(".lead:has-text('seed 1')")
    assert page.inner_text("h1") == "c295 unsolved"
    page.go_back()
    page.wait_for_selector("#count:text-is('1 of 400')")
    assert shown() == ["c295"]
    page.select_option("[name=label0]", "2024-H1")
    assert shown() == []

    page.click("nav >> text=Compare")
    page.click("text=Open experiment")
    page.locator("tr:has-text('c290') >> a:text-is('B')").click()
    assert page.inner_text("h1:has(.tag)") == "c290 unsolved"


def test_an_item_without_a_verdict_is_neither_a_flip_nor_a_disagreement(tmp_path, page):
    run = report({"a": 3, "b": 2}, cases=3, seeds=2)
    results = (run.results[0].but(outcome="error", score=0), *run.results[1:])
    site(out := tmp_path / "site", signed(tmp_path / "run", run.but(results=results)))
    page.goto((out / "bench-quiz.html").as_uri())
    for choice, cases in ("Flips between seeds", []), ("Solvers disagree", ["c2"]), ("No verdict", ["c0"]):
        page.select_option("[name=outcome]", choice)
        assert page.locator(".case").all_inner_texts() == cases


def test_a_phone_shows_every_row_and_finding_without_scrolling_a_table(tmp_path, page):
    solved = {f"python:an_agent_with_a_long_name_{n}:solve": n for n in range(8)}
    runs = [signed(tmp_path / f"run{day}", report(solved, day=day, cases=8)) for day in range(2)]
    site(out := tmp_path / "site", *runs)
    page.set_viewport_size({"width": 390, "height": 800})
    across_runs = next(path for path in out.glob("compare-*") if "two runs" in path.read_text())
    clipped = "all => all.map((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)"
    for path in across_runs, *(out / f"{name}.html" for name in ("index", "comparisons", "runs")):
        page.goto(path.as_uri())
        assert set(page.eval_on_selector_all(".scroll:has(.stacked)", clipped)) == {False}


def test_opening_a_long_attempt_loads_no_other_long_one(tmp_path, page):
    def long(result):
        return Trace(result=result, attempts=[Attempt(text=f"{result.case} " * 30_000)])

    site(out := tmp_path / "site", signed(tmp_path / "run", report({"a": 1}), trace=long))
    [folder], loaded = out.glob("runs/*"), []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(f"{(out / 'attempt.html').as_uri()}#{folder.name}/7")
    assert page.inner_text("pre").split() == ["c7"] * 30_000
    assert sum(file.stat().st_size for file in folder.iterdir() if file.as_uri() in loaded) < 100_000


@pytest.mark.parametrize("width", [1280, 390])
def test_no_label_of_a_chart_covers_another_or_a_point(tmp_path, page, width):
    costs = {"anthropic:a-model-with-a-long-name": 0.03, "openai:mini": 0.002, "openai:nano": 0.0006}
    costs |= {"openrouter:vendor/coder": 0.0025, "local": 0}
    runs = [
        report(dict(zip(costs, [40, 27, 26, 28, 0], strict=True)), cases=40, cost=costs),
        report({"openai:mini": 0}, cost=costs, bench={"name": "alone", "axis": "agentic"}),
    ]
    site(out := tmp_path / "site", *(signed(tmp_path / f"run{n}", run) for n, run in enumerate(runs)))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((out / "index.html").as_uri())
    assert page.locator(".chart .name").count() == 6
    names, others = (
        [Box(**each.bounding_box()) for each in page.locator(selector).all()]
        for selector in (".chart .name", ".chart :is(text, circle)")
    )
    assert [sum(map(name.meets, others)) for name in names] == [1] * 6  # Each meets only itself.


def test_hostile_text_stays_text_on_every_page_and_in_every_export(tmp_path, browser):
    def hostile(result):
        call = {"function_name": HOSTILE, "arguments": {HOSTILE: HOSTILE, "__proto__": {"x": None}}}
        seen = {"results": [{"content": HOSTILE}, None, 3]}
        steps = [{"source": "agent", "message": HOSTILE, "tool_calls": [call, 1], "observation": seen}, 5, []]
        text = f"{HOSTILE}\n```html\n{HOSTILE}\n```"
        attempt = Attempt(text=text, diff=f"@@\n-old\n+{HOSTILE}", trajectory={"steps": steps})
        verdict = Verdict(passed=False, reason=HOSTILE, details={"log": f"{HOSTILE}\n", HOSTILE: [HOSTILE]})
        return Trace(result=result, prompts=[text], attempts=[attempt], verdicts=[verdict], traceback=HOSTILE)

    cases = {f"{HOSTILE}{n}": CasePlan(digest="d", labels={HOSTILE: f"{HOSTILE}{n}"}) for n in range(2)}
    bench = {"name": HOSTILE, "tier": HOSTILE, "cases": cases, "format": "scene", "options": {"o": HOSTILE}}
    paths = []
    for day, key in enumerate([None, None, STRANGER]):
        solved = {HOSTILE: 2 - day, "b": 1}
        run = report(solved, bench=bench, version=HOSTILE, day=day, cost={HOSTILE: 1})
        files = {HOSTILE: "artifacts/x.html", "still.png": "artifacts/x.html", "gone": "../../x"}
        results = [r.but(reason=HOSTILE, checks={HOSTILE: HOSTILE}, artifacts=files) for r in run.results]
        run = run.but(results=tuple(results), notes=(HOSTILE,), sandboxes=({HOSTILE: HOSTILE},))
        payload = {"artifacts/x.html": HOSTILE.encode()}
        paths.append(signed(tmp_path / f"run{day}", run, key=key, trace=hostile, files=payload))
    done = site(out := tmp_path / "site", *paths)
    assert (done.exit_code, "\x1b" in done.output) == (0, False)
    assert {path.suffix for path in out.glob("runs/*/*")} == {".js", ".png", ".txt", ".zst"}

    # With the policy off, escaping alone must hold.
    with patient(browser.new_context(bypass_csp=True)) as context:
        page, trouble = context.new_page(), []
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: trouble.append(error))
        kinds = {path.name.split("-")[0]: path.as_uri() for path in sorted(out.glob("*.html"))}
        kinds["attempt.html"] += f"#{next(out.glob('runs/*')).name}/0"
        across_runs = next(path for path in out.glob("compare-*") if "two runs" in path.read_text())
        within_a_run = next(path for path in out.glob("compare-*") if "A/B" in path.read_text())
        for address in [across_runs.as_uri(), within_a_run.as_uri(), *kinds.values()]:
            page.goto(address)
            page.wait_for_selector("main:has-text('<script>alert(2)</script>')")
            assert not page.locator("[onerror], script:not([src]), [href^=javascript]").count()
            assert not {"\x1b", "\u202e"} & set(page.inner_text("body"))
        page.goto(kinds["attempt.html"])
        assert page.inner_text(".diff .removed") == "-old\n"
        assert page.inner_text(".step").count("<script>alert(2)") == 5
    assert not trouble

    cells = [
        cell for row in csv.reader((out / "results.csv").read_text("utf-8-sig").splitlines()) for cell in row
    ]
    assert {cell[:2] for cell in cells if "calc" in cell} == {"'="}
    markdown = (out / "leaderboard.md").read_text()
    assert "calc" in markdown
    assert not any(active in markdown for active in ("<", "[a]", "cmd|", "\x1b"))
    assert json.loads((out / "leaderboard.json").read_text())["boards"][0]["tiers"] == {HOSTILE: HOSTILE}


def test_a_clip_plays_in_the_colours_that_were_filmed(page, renderer):  # noqa: F811
    from PIL import Image

    from pytest_alicebench.pages.pictures import clip

    Image.new("RGB", (1280, 720), (0, 128, 128)).save(frame := io.BytesIO(), "JPEG")
    colour = """async (movie) => {
      const video = document.createElement("video"), pen = new OffscreenCanvas(1, 1).getContext("2d");
      Object.assign(video, { muted: true, loop: true, src: `data:video/mp4;base64,${movie}` }).play();
      await new Promise((shown) => video.requestVideoFrameCallback(shown));
      pen.drawImage(video, 0, 0);
      return [...pen.getImageData(0, 0, 1, 1).data];
    }"""
    movie = base64.b64encode(clip([frame.getvalue()] * 15)).decode()
    assert page.evaluate(colour, movie) == pytest.approx([0, 128, 128, 255], abs=3)


def test_snake_is_playable_in_the_gallery_beside_its_clip_and_the_arena(project, page, serve, renderer):  # noqa: F811
    shutil.copy(BENCHES / "visual" / "test_ui.py", project.path)
    shutil.copy(REPOSITORY / "fixtures/ui/references/snake-game.html", project.path)
    # A short clip, to save time.
    scene = {"slug": "snake-game", "prompt": "Snake", "rubric": ["A snake."], "seconds": 1}
    project.jsonl("snake.jsonl", [scene | {"reference": "snake-game.html"}])
    run = project.pytest("-m", "ui", "--alice-data=ui=snake.jsonl")
    (arena := project.path / "arena").mkdir()
    shutil.copy(run.folder / run.results[0]["artifacts"]["clip.mp4"], arena / "both.mp4")
    standings = Standings(
        complete=True,
        ratings=ratings([Game("snake-game", "reference (self-check)", "loser", 1)]),
        clips=[Clip(bench="ui", case="snake-game", solvers=(), file="both.mp4")],
        bundles=[StoredRun(run.bundle).bundle.fingerprint],
        flip_rate=0,
        matches=(),
        judges=(),
        cost_usd=0,
        notes=(),
    )
    out, command = project.path / "site", [run.bundle, f"--arena={arena}"]
    for wrong in (
        standings.but(bundles=("other",)),
        standings.but(clips=(standings.clips[0].but(file="../x"),)),
    ):
        (arena / "arena.json").write_text(wrong.model_dump_json())
        assert site(out, *command).exit_code == 4
    (arena / "arena.json").write_text(standings.model_dump_json())
    assert site(out, *command).exit_code == 0

    page.goto((out / "index.html").as_uri())
    page.click("nav >> text=Gallery")
    page.wait_for_url("**/gallery.html")
    assert page.inner_text(".ranked + .unranked .score") == f"{standings.ratings[0].rating:.0f}"
    page.click("[data-clips]")
    page.eval_on_selector("details video", "video => video.play()")
    for video in page.locator("video").all():
        video.evaluate(PLAYS)
    assert page.eval_on_selector(".screen img", "image => image.decode().then(() => image.naturalWidth)") > 0
    page.click("text=▶ Play")
    page.frame_locator("dialog iframe").locator("video").evaluate(PLAYS)

    page.goto(f"{serve(out).url}gallery.html")
    page.click("text=▶ Play")
    score = page.frame_locator("dialog iframe").frame_locator("iframe").locator("#score")
    wait_until(lambda: score.evaluate("() => 'sceneState' in window && document.hasFocus()"))
    assert score.inner_text() == "0"
    page.keyboard.press("ArrowUp")
    score.filter(has_text=re.compile("[1-9]")).wait_for()
