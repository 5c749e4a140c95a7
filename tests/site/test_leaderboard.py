import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.plan import Dataset, Shard
from pytest_alicebench.scoring.scores import all_scores
from pytest_alicebench.site.charts import up
from pytest_alicebench.site.runs import bench_page
from pytest_alicebench.solvers import Identity
from tests.site.runs import STRANGER, everything, report, signed, site


@pytest.fixture
def out(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def build(tmp_path, out):
    def build(*runs):
        paths = [
            signed(tmp_path / f"run{n}", run) if hasattr(run, "plan") else run for n, run in enumerate(runs)
        ]
        done = site(out, *paths)
        assert done.exit_code == 0, done.output
        return done.output

    return build


def boards(out, level="axis"):
    found = json.loads((out / "leaderboard.json").read_text())["boards"]
    return [
        [(row["solver"], row["rank"], *row["marks"]) for row in board["rows"]]
        for board in found
        if board["level"] == level
    ]


def test_only_sound_runs_are_ranked_and_the_rest_are_marked(build, out, tmp_path):
    cut = report({"cut": 12})
    cut = cut.but(results=(cut.results[0].but(outcome="error"), *cut.results[1:]))
    output = build(
        report({"good": 9, "equal": 9, "weak": 3}, day=1),
        report({"weak": 12}),
        signed(tmp_path / "forged", report({"good": 12}, day=9), key=STRANGER),
        cut,
        report({"reference": 12}, kind="reference"),
        report({"part": 12}, shard=Shard(index=1, count=2, items_sha256="i")),
        report({"roomy": 12}, limits={"memory_mb": 9999}),
    )
    [board] = boards(out)
    assert set(board) == {
        *[("good", 1), ("equal", 1), ("weak", 3), ("weak", None, "superseded"), ("good", None, "untrusted")],
        *[("cut", None, "incomplete"), ("reference", None, "self-check"), ("part", None, "shard")],
        ("roomy", None, "non-standard"),
    }
    assert "(untrusted)" in output
    assert "| weak | 3 | 25.0 |" in (out / "leaderboard.md").read_text()


@pytest.mark.parametrize(
    "difference",
    [
        {"bench": {"tier": "small"}},
        {"bench": {"data": Dataset(source="s", sha256="other")}},
        {"bench": {"options": {"comparison": "tolerant"}}},
        {"cases": 10},
        {"judges": [Identity(name="judge", kind="openai")]},
    ],
    ids=["tier", "data", "options", "cases", "judges"],
)
def test_runs_on_other_terms_are_ranked_apart(build, out, difference):
    build(report({"a": 3}), report({"b": 9}, **difference), report({"c": 6}, seeds=2))
    assert boards(out) == boards(out, "bench") == [[("c", 1), ("a", 2)], [("b", 1)]]


def test_the_frontier_leaves_out_what_is_beaten_on_both_score_and_cost(build, out):
    costs = {"cheap": 0.01, "wasteful": 0.3, "best": 0.2}
    build(
        report({"cheap": 4, "wasteful": 8, "best": 10, "unpriced": 12}, cost=costs),
        report({"recorded": 12}, kind="replay", cost={"recorded": 0}),
    )
    page = (out / "index.html").read_text()
    assert re.findall(r'(\w+)\s+<span class="tag good">frontier', page) == ["best", "cheap"]
    assert all(figure in page for figure in (">$0.24<", ">42<", ">0.25s<"))
    rows = csv.DictReader((out / "results.csv").read_text("utf-8-sig").splitlines())
    assert {row["cost_usd"] for row in rows if row["solver"] in ("recorded", "unpriced")} == {""}


def test_solvers_that_tie_on_score_and_cost_share_the_frontier(build, out):
    build(report({"a": 6}, cost={"a": 0.1}), report({"b": 6}, cost={"b": 0.1}, seeds=3))
    assert (out / "index.html").read_text().count(">frontier<") == 2


def test_the_cost_chart_gives_no_two_solvers_one_label(build, out):
    names = [
        "python:mine:solve",
        "python:theirs:solve",
        "openai:m",
        "openrouter:vendor/m",
        "openrouter:v/coder",
    ]
    versions = ["nightly-2026-03-01", "nightly-2026-03-02", "0123456789abcdef" * 4]
    build(
        report({name: 2 + n for n, name in enumerate(names)}, cost=dict.fromkeys(names, 1)),
        *(report({"alice": 8 + n}, cost={"alice": 1}, version=each) for n, each in enumerate(versions)),
    )
    assert set(re.findall(r'<text class="name[^>]*>([^<]*)', (out / "index.html").read_text())) == {
        *["mine:solve", "theirs:solve", "openai:m", "openrouter:vendor/m", "coder"],
        *["alice nightly-2026-03-01", "alice nightly-2026-03-02", "alice 0123456789ab"],
    }


def test_no_label_stands_beside_the_point_of_another_solver(build, out):
    solved = {"top": 95, "twin": 95, "next": 88}
    build(report(solved, cases=100, cost=dict.fromkeys(solved, 1)))
    labels = re.findall(r'<text class="name[^>]* y="([\d.]+)">(\w+)', (out / "index.html").read_text())
    nearest = {
        name: min(solved.values(), key=lambda score: abs(float(y) - 3.5 - up(score))) for y, name in labels
    }
    assert nearest
    assert nearest.items() <= solved.items()


def test_no_comparison_counts_a_replay_as_free(build, out):
    replays = report({"b": 3, "c": 9}, kind="replay", cost={"b": 0, "c": 0}, day=1)
    build(report({"a": 3}, cost={"a": 1}), replays)
    pages = [page.read_text() for page in out.glob("compare-*.html")]
    assert [("to unknown" in page, "$0.00" in page) for page in pages] == [(True, False)] * 3


def test_items_without_a_verdict_are_counted_beside_the_score(build, out):
    run = report({"a": 9})
    lost = [r.but(outcome=o) for r, o in zip(run.results[9:], ["error", "not_run", "not_run"], strict=True)]
    results = (*run.results[:9], *lost)
    build(run.but(results=results, scores=tuple(all_scores(run.plan, results))))
    for page in "index.html", "bench-quiz.html", "leaderboard.md":
        assert "9/12, 1 error, 2 not run" in (out / page).read_text()


def test_a_regression_is_marked_and_noise_is_not(build, out):
    build(*(report({"alice": n}, day=day, version=f"v{day}") for day, n in enumerate([12, 11, 3, 12])))
    page = (out / "index.html").read_text()
    [(link, day)] = re.findall(r'href="([^"]+)">regression in quiz, 2026-03-(\d+)', page)
    assert day == "03"
    assert "8 regressed" in (out / link).read_text()


def test_of_a_long_history_only_the_latest_versions_are_ranked(build, out):
    runs = [report({"alice": n}, day=day, version=f"v{day}") for day, n in enumerate([12, 9, 8, 7, 6, 5])]
    build(*runs, report({"alice": 4}, day=9, version="v5"), report({"rival": 10}))
    ranked = [("rival", 1), *(("alice", rank) for rank in range(2, 7))]
    assert boards(out) == [ranked + [("alice", None, "superseded")] * 2]
    rows = json.loads((out / "leaderboard.json").read_text())["boards"][0]["rows"]
    assert [row["solved"] for row in rows] == [10, 9, 8, 7, 6, 4, 5, 12]


def test_a_comparison_of_runs_that_do_not_match_says_so(build, out):
    build(report({"a": 3}), report({"a": 9}, cases=10, day=1))
    [page] = out.glob("compare-*.html")
    assert "The runs do not match:</b> quiz: cases are missing" in page.read_text()


def test_a_bundle_that_fails_verification_is_left_out(build, out, tmp_path):
    broken = signed(tmp_path / "broken", report({"tampered": 12}))
    broken.write_bytes(broken.read_bytes()[:-9])
    assert f"left out: {broken} fails verification" in build(broken, report({"a": 1}))
    assert boards(out) == [[("a", 1)]]
    before = everything(out)
    assert site(out, broken, tmp_path / "missing").exit_code == 4
    assert everything(out) == before


def test_a_copy_that_a_stranger_signed_does_not_displace_the_trusted_one(build, out, tmp_path):
    run = report({"a": 1})
    build(run, signed(tmp_path / "copy", run, key=STRANGER))
    assert boards(out) == [[("a", 1)]]


def test_no_report_of_a_stranger_can_stop_the_build(build, out, tmp_path):
    text = report({"x": 6, "y": 3}, cost={"x": 0.5}).model_dump_json()
    edits = [
        ('"case":"c0"', '"case":"unplanned"'),
        ('"case":"c1"', '"case":"c0"'),
        ('"weight":1.0,"labels"', '"weight":0,"labels"'),
        ('"score":50.0', '"score":NaN'),
        ('"cost_usd":0.5', '"cost_usd":Infinity'),
        ("2026-03-01T00:00:00Z", "0001-01-01T00:00:00+09:00"),
        ('"name":"quiz","axis"', '"name":"other","axis"'),
        ('"penalty":0.0', '"penalty":-1e308'),
        ('"sandboxes":[]', '"sandboxes":[{"limits":7}]'),
        ('"solver_a":"x"', '"solver_a":"nobody"'),
        ('"level":"axis","name":"code"', '"level":"axis","name":"nothing"'),
        ('"format":1', '"format":2'),
    ]
    assert all(old in text for old, _ in edits)
    forged = [
        signed(tmp_path / f"forged{n}", text.replace(*edit).encode(), key=STRANGER)
        for n, edit in enumerate(edits)
    ]
    junk = signed(tmp_path / "junk", text.encode(), key=STRANGER, files={"traces/junk.jsonl": b"{"})
    output = build(report({"a": 1}, day=1), *forged, junk)
    assert output.count("left out:") == 9
    assert [row for board in boards(out) for row in board if row[1]] == [("a", 1)]


def test_private_text_stays_out_even_if_a_bundle_holds_it(build, out, tmp_path):
    public = report({"a": 6})
    results = [result.but(artifacts={"page.html": "artifacts/page"}) for result in public.results]
    earlier = signed(
        tmp_path / "old", public.but(results=tuple(results)), files={"artifacts/page": b"the page"}
    )
    texts = [b"the prompt c0", b"the reply to c0", b"wrong answer to", b'the page"', b"2024-H1"]
    build(earlier)
    assert all(text in everything(out) for text in texts)
    build(earlier, report({"b": 3}, bench={"private": True}))
    assert not any(text in everything(out) for text in texts)
    assert not list(out.glob("runs/*/bundle.tar.zst"))
    assert boards(out) == [[("a", 1), ("b", 2)]]


def test_many_results_make_few_files(tmp_path, out):
    big = signed(tmp_path / "big", report({"a": 70}, cases=200, seeds=10))
    assert "2,000 results" in site(out, big).output
    assert len(list(out.rglob("*"))) < 80
    assert (out / "index.html").stat().st_size < 20_000
    assert len((out / "results.csv").read_bytes().splitlines()) == 2_001


@given(st.text(), st.text())
def test_a_name_becomes_no_path(one, other):
    assert re.fullmatch(r"bench-[a-z0-9_-]{1,60}\.html", bench_page(one))
    assert (bench_page(one) == bench_page(other)) == (one == other)
