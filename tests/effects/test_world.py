import os
import sqlite3
from contextlib import closing, nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client import Counter as RealCounter

from pytest_alicebench.effects.kinds import Counter, Document, File, Row
from pytest_alicebench.effects.watching import Watch, marked
from pytest_alicebench.effects.world import Illegible, World, readings, shortfall
from pytest_alicebench.errors import BadInput, Fault
from pytest_alicebench.judges.side_effects import in_metrics
from pytest_alicebench.records import Attempt
from pytest_alicebench.tasks.side_effects import Options, read

TABLE = "CREATE TABLE audit (who); INSERT INTO audit VALUES ('mine');"


def document(path):
    return Document(document=path, contains="{mark}")


def row(path, **values):
    return Row(database=path, table="audit", row=values or {"who": "{mark}"})


def database(path, script=TABLE):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def lacks(folder, *effects):
    return World(folder, None, shared=False).lacks([marked(effect, "mine") for effect in effects])


def test_only_effects_with_this_mark_are_found(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"\xff Zoe\xcc\x88 mine\r\nnext")
    (tmp_path / "theirs.txt").write_text("theirs")
    database(tmp_path / "theirs.db", TABLE.replace("mine", "theirs"))
    with closing(sqlite3.connect(tmp_path / "open.db")) as live:
        live.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE audit (who, n INTEGER);"
            "INSERT INTO audit VALUES ('mine', 3);"
        )
        live.execute("INSERT INTO audit VALUES ('mine', 4)")
        present = [
            File(file="{mark}.txt"),
            Document(document="mine.txt", contains="Zoë {mark}\nnext"),
            row("open.db", who="{mark}", n="3"),
        ]
        absent = [
            File(file="folder/{mark}.txt"),
            document("theirs.txt"),
            row("theirs.db"),
            row("open.db", who="{mark}", n="4"),
            row("open.db", mine="{mark}"),
            row("open.db", who="{mark}' OR '1'='1"),
        ]
        found = [lack is None for lack in lacks(tmp_path, *present, *absent)]
    assert found == [True] * len(present) + [False] * len(absent)


def test_links_pipes_and_hostile_databases_earn_nothing_and_touch_nothing(tmp_path):
    data, outside = tmp_path / "data", tmp_path / "outside"
    data.mkdir()
    outside.mkdir()
    (outside / "mine").write_text("mine")
    database(outside / "real.db")
    (data / "mine").symlink_to(outside / "mine")
    (data / "link.db").symlink_to(outside / "real.db")
    (data / "folder").symlink_to(outside)
    (data / "loop").symlink_to("loop")
    (data / "mine.d").mkdir()
    os.mkfifo(data / "mine.pipe")
    (data / "junk.db").write_bytes(b"SQLite format 3\0" + b"mine" * 999)
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x AS who FROM n"
    database(data / "endless.db", f"CREATE VIEW audit AS {endless}")
    database(data / "view.db", "CREATE VIEW audit AS SELECT 'mine' AS who")
    database(
        data / "bomb.db",
        "CREATE TABLE audit (n); INSERT INTO audit VALUES (400000000); PRAGMA writable_schema=1;"
        "UPDATE sqlite_master SET sql = 'CREATE TABLE audit (n, who AS (hex(zeroblob(n))))'",
    )
    database(data / "good.db")
    os.mkfifo(data / "good.db-wal")
    before = sorted(tmp_path.rglob("*"))

    *hostile, bomb, good = lacks(
        data,
        *(File(file=path) for path in ("{mark}", "folder/{mark}", "{mark}.d", "{mark}.pipe", "loop/{mark}")),
        *map(document, ("mine", "folder/mine", "mine.pipe")),
        *map(row, ("link.db", "folder/real.db", "mine.pipe", "junk.db", "endless.db", "view.db", "bomb.db")),
        row("good.db"),
    )
    assert all(hostile)
    assert "too much memory" in bomb
    assert good is None
    assert sorted(tmp_path.rglob("*")) == before


def test_what_cannot_be_read_is_no_verdict(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 36)
    for effect in document("huge"), row("huge"):
        with pytest.raises(Illegible, match="huge is over 128 MiB"):
            lacks(tmp_path, effect)
    with pytest.raises(Fault, match="No such file") as ours:
        lacks(tmp_path / "misspelt", document("notes"))
    assert ours.type is Fault


@pytest.mark.parametrize("shared", [False, True])
def test_spoilt_metrics_are_held_against_an_agent_only_in_a_world_of_its_own(shared):
    watch = Watch(World(None, lambda: "n NaN", shared), "mine", [], [Counter(counter="n")], [{}], None)
    with pytest.raises(Fault) if shared else nullcontext():
        [lack], _ = in_metrics(watch, Attempt())
        assert "no counter can have" in lack


@given(st.text(st.characters(codec="utf-8"), max_size=12), st.integers(0, 99), st.integers(0, 3))
def test_a_counter_is_judged_on_its_own_rise(label, start, rise):
    registry = CollectorRegistry()
    real = RealCounter("sent", "", ["to", "by"], registry=registry)
    wanted = Counter(counter="sent", labels={"to": label}, by=2, at_most=2)
    real.labels(label, "a").inc(start)
    [before] = readings(generate_latest(registry).decode(), [wanted])
    real.labels(label, "b").inc(rise)
    real.labels(label + "x", "a").inc(2)
    [after] = readings(generate_latest(registry).decode(), [wanted])
    assert (shortfall(wanted, before, after) is None) == (rise == 2)


@pytest.mark.parametrize(("before", "after"), [("", "# TYPE n gauge\nn 5"), ("n 9", 'n{a="b"} 20')])
def test_only_a_real_rise_counts(before, after):
    counter = Counter(counter="n")
    assert shortfall(counter, *readings(before, [counter]), *readings(after, [counter]))


@pytest.mark.parametrize(
    "page", ["<html><body>Please sign in</body></html>", "n NaN", "n +Inf", "n -3", "n 1 " + "9" * 400]
)
def test_broken_metrics_are_no_verdict(page):
    with pytest.raises(Illegible, match="the agent's metrics"):
        readings(page, [Counter(counter="n")])


@pytest.mark.parametrize(
    ("prompt", "effect", "message"),
    [
        ("{mark}", "{file: report.txt}", "another attempt could have caused this"),
        ("{mark}", "{file: '../{mark}'}", "inside the data folder"),
        ("{mark}", "{file: '/etc/{mark}'}", "inside the data folder"),
        ("{mark}", "{document: '{mark}', contains: ' '}", "contains"),
        ("{mark}", "{metric: n}", "one of counter, file, document, database"),
        ("{mark}", "{counter: n, by: 0}", "greater than 0"),
        ("{mark}", "", "at least 1"),
        ("Go", "{file: '{mark}'}", "cannot know the mark"),
    ],
)
def test_a_case_that_could_not_be_judged_fairly_is_refused(tmp_path, prompt, effect, message):
    file = tmp_path / "cases.yaml"
    file.write_text(f"- id: a\n  prompt: '{prompt}'\n  effects: [{effect}]\n")
    with pytest.raises(BadInput, match=f"cases.yaml, line 1: .*{message}"):
        list(read(file, Options()))
