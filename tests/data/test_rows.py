import csv
import gzip
import io
import json
import tracemalloc
from contextlib import suppress

import pytest
import yaml
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.data import formats
from pytest_alicebench.data.rows import read_rows
from pytest_alicebench.errors import BadInput

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1200))

REFUSED = {
    "cut.jsonl": ('{"a": 1}\n\n{"a": ', "line 3: invalid JSON"),
    "scalar.jsonl": ('{"a": 1}\n7\n', "line 2: a row must be an object"),
    "twice.jsonl": ('{"a": 1, "a": 2}', "line 1: 'a' appears twice"),
    "deep.jsonl": ('{"a": ' + "[" * 101 + "]" * 101 + "}", "line 1: nested more than 100"),
    "deeper.json": ("[" * 200_000, "line 1: nested more than 100"),
    "cut.json": ('[\n{"a": 1},\n{"a": 2}\n', "line 3: the list has no closing"),
    "comma.json": ('[\n{"a": 1,\n "b" 2}]', "line 3: invalid JSON"),
    "comma.csv": ('a,b\n"two\nlines",1\nHello, world,2\n', "line 4: more cells than the header"),
    "quote.csv": ('a,b\n1,2\n"open,3\n4,5\n', "line 3: invalid CSV"),
    "twice.csv": ("a,a\n1,2\n", "line 1: 'a' appears twice"),
    "latin.csv": ("a,b\n1,2\ncafé,3\n".encode("cp1252"), "line 3: this is not UTF-8"),
    "late.csv": (b"a,b\r\n" + b"1,2\r\n" * 9000 + b"\xe9,3", "line 9002: this is not UTF-8"),
    "wide.csv": ("a,b\n1,2\n".encode("utf-16"), "line 1: this is not UTF-8"),
    "dash.yaml": ("- a: 1\n- a: 2\n  a: 3\n", "line 2: 'a' appears twice"),
    "colon.yaml": ("- a: 1\n- a: b: c\n", "line 2: invalid YAML"),
    "tag.yaml": ("- a: !important note\n", "line 1: the tag !important"),
    "bomb.yaml": (BOMB, "expands to over 64 MB"),
    "loop.yaml": ("- &a {b: *a}\n", "line 1: *a names no anchor"),
    "tower.yaml": (ALIAS_TOWER, "nested more than 100"),
    "deep.yaml": ("[" * 200 + "]" * 200, "nested more than 100"),
    "deeper.yaml": ("[" * 200_000, "nest"),
    "header.csv": ("a,b\n", "has no rows"),
    "empty.csv": ("", "has no rows"),
    "empty.json": ("[]", "has no rows"),
    "empty.yaml": ("# nothing\n", "has no rows"),
    "cut.jsonl.gz": (gzip.compress(b'{"a": 1}\n' * 99)[:-12], "cannot be read"),
    "junk.parquet": ("PAR1 nonsense", "invalid Parquet"),
    "sheet.xlsx": ("PK", "save it as one of .jsonl"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_gets_one_line_naming_the_place_and_cause(tmp_path, name):
    content, expected = REFUSED[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(BadInput) as error:
        list(read_rows(tmp_path / name, text=True))
    [message] = str(error.value).splitlines()
    assert message.startswith(str(tmp_path / name))
    assert expected in message


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.csv: no such file"):
        list(read_rows(tmp_path / "gone.csv"))


@pytest.mark.parametrize(("name", "limit"), [("a.jsonl", "MAX_LINE"), ("a.json", "MAX_JSON")])
def test_size_is_limited_after_decompression(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(formats, limit, formats.MB)
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress(json.dumps({"a": "x" * 2 * formats.MB}).encode()))
    with pytest.raises(BadInput, match="is over 1 MB"):
        list(read_rows(path))


def test_json_lines_are_streamed(tmp_path):
    path = tmp_path / "large.jsonl"
    path.write_text((json.dumps({"a": "x" * 100_000}) + "\n") * 200)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_rows(path)) == 200
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()


def test_json_and_parquet_keep_their_types_unless_text_is_asked_for(tmp_path):
    (tmp_path / "a.json").write_text('[\n\n{"a": 7}]')
    write_parquet(Table.from_pydict({"a": Array([7], DataType.int64())}), tmp_path / "a.parquet")
    for name, place in [("a.json", "line 3"), ("a.parquet", "row 1")]:
        path = tmp_path / name
        assert list(read_rows(path)) == [({"a": 7}, f"{path}, {place}")]
        assert next(read_rows(path, text=True)).data == {"a": "7"}


def test_yaml_rows_can_share_fields(tmp_path):
    (tmp_path / "a.yml").write_text("- &base {a: 1, b: 2}\n- <<: *base\n  b: 3\n")
    assert [row.data for row in read_rows(tmp_path / "a.yml")] == [{"a": "1", "b": "2"}, {"a": "1", "b": "3"}]


def test_the_swe_bench_parquet_is_read_whole(public_data):
    rows = list(read_rows(public_data / "swebench" / "SWE-bench_Verified.test.parquet"))
    assert len({row.data["instance_id"] for row in rows}) == 500


def as_csv(rows, delimiter):
    table = io.StringIO()
    writer = csv.DictWriter(table, ["a", "b"], delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    return table.getvalue()


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\0\r") | st.sampled_from(',;"\n\u2028'))


@given(st.lists(st.fixed_dictionaries({"a": CELLS.filter(str.strip), "b": CELLS}), min_size=1, max_size=4))
def test_any_text_survives_every_format(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp()
    for name, content in {
        "any.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "any.json": json.dumps(rows, indent=1),
        "any.yaml": yaml.safe_dump(rows),
        "any.csv": as_csv(rows, ";"),
        "any.tsv": as_csv(rows, "\t"),
    }.items():
        (folder / name).write_bytes(content.encode())
        assert [row.data for row in read_rows(folder / name, text=True)] == rows


PIECES = [*'[]{}",:;-?&*!|#\n\t a1', "- ", ": ", "<<", "&a ", "*a", "---\n", "sep=", "\x07", "é"]


@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(lambda p: "".join(p).encode()))
def test_any_bytes_give_rows_or_a_message(tmp_path_factory, content):
    for suffix in formats.FORMATS:
        path = tmp_path_factory.getbasetemp() / f"noise{suffix}"
        path.write_bytes(content)
        with suppress(BadInput):
            assert all(isinstance(name, str) for row in read_rows(path, text=True) for name in row.data)
