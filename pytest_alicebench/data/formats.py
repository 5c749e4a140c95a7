"""Parsers for the file formats that hold rows. Each yields (line number, value), within fixed limits."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

MB = 2**20
MAX_LINE = 512 * MB
MAX_JSON = 512 * MB
MAX_YAML = 64 * MB
MAX_DEPTH = 100
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; flatten it"

Values = Iterator[tuple[int, Any]]


class Malformed(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def as_written(value: Any, line: int, depth: int = 0) -> Any:
    """The value with its numbers and booleans as text."""
    if value is None or isinstance(value, str):
        return value
    if depth >= MAX_DEPTH:
        raise Malformed(line, TOO_DEEP)
    if isinstance(value, dict):
        return {key: as_written(item, line, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [as_written(item, line, depth + 1) for item in value]
    return json.dumps(value) if isinstance(value, bool) else str(value)


def tidy(text: str) -> str:
    """Without outer whitespace, and with each accent in one form, whichever an editor saved."""
    return normalize("NFC", text.strip())


def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Like `dict`, but a repeated name is an error rather than a silent loss."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{name!r} appears twice in one row; remove one, or start a new row")
        found[name] = value
    return found


def lines(path: Path, limit: int | None = None) -> Iterator[str]:
    """The file's lines, whatever their endings. `limit` caps their total size."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number, size, most = 0, 0, limit or MAX_LINE
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(most + 1), ""), 1):
                if (size := size + len(line) if limit else len(line)) > most:
                    problem = f"the {'file' if limit else 'line'} is over {most // MB} MB"
                    raise Malformed(number, f"{problem}; use JSON Lines, with one row on each line")
                yield line
    except UnicodeDecodeError as error:
        raise not_utf8(error, number) from None


def not_utf8(error: UnicodeDecodeError, lines_before: int = 0) -> Malformed:
    line = lines_before + error.object.count(b"\n", 0, error.start) + 1
    return Malformed(line, "this is not UTF-8 text; save the file as UTF-8")


def json_decoder(text: bool) -> json.JSONDecoder:
    if text:
        # NaN is how pandas writes a missing value.
        constants = {"Infinity": "Infinity", "-Infinity": "-Infinity"}
        return json.JSONDecoder(
            parse_int=str, parse_float=str, parse_constant=constants.get, object_pairs_hook=fields
        )
    return json.JSONDecoder()


@contextmanager
def json_errors(line: int, remedy: str, whole_file: bool = False) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        problem = f"invalid JSON at column {error.colno} ({error.msg}); {remedy}"
        raise Malformed(error.lineno if whole_file else line, problem) from None
    except ValueError as error:
        raise Malformed(line, str(error)) from None
    except RecursionError:
        raise Malformed(line, TOO_DEEP) from None


def read_json_lines(path: Path, text: bool) -> Values:
    decoder = json_decoder(text)
    for number, line in enumerate(lines(path), 1):
        if not line.isspace():
            with json_errors(number, "put one whole object on each line, or a list in a .json file"):
                value = decoder.decode(line.rstrip())
            yield number, value


def read_json(path: Path, text: bool) -> Values:
    """The items of a list or, without one, the objects that follow one another."""
    source = "".join(lines(path, MAX_JSON)).rstrip()
    decoder, gap = json_decoder(text), re.compile(r"[\s,]*")
    listed = source.lstrip().startswith("[")
    position = source.index("[") + 1 if listed else 0
    line, counted = 1, 0
    while (skipped := gap.match(source, position)) and (position := skipped.end()) < len(source):
        line += source.count("\n", counted, position)
        counted = position
        if listed and position == len(source) - 1 and source.endswith("]"):
            return
        with json_errors(line, "correct it", whole_file=True):
            value, position = decoder.raw_decode(source, position)
        yield line, value
    if listed:
        raise Malformed(source.count("\n") + 1, "the list has no closing ]; check that the file is whole")


def read_table(path: Path, text: bool) -> Values:
    source = lines(path)
    start, first = next(((n, line) for n, line in enumerate(source) if line.strip(",;\t \n")), (0, ""))
    if hint := re.fullmatch(r"sep=(.)\n", first):  # Excel's own way of naming the delimiter
        start, first = start + 1, next(source, "")
    delimiter = hint[1] if hint else max(",;\t|", key=first.count)
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(chain([first], source), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        header = [name.strip() for name in next(reader)]
        fields([(name, None) for name in header if name])
        while True:
            line = start + reader.line_num + 1
            if (cells := next(reader, None)) is None:
                return
            named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
            # An unnamed first column is the index that pandas writes.
            if any(cell.strip() for n, cell in enumerate(cells) if n and not any(header[n : n + 1])):
                raise ValueError(
                    f"more cells than the header on line {start + 1} names ({', '.join(header)[:200]}); "
                    f"start with the header, and put quotes around text that contains {delimiter!r}"
                )
            if any(map(str.strip, named.values())):
                yield line, named
    except csv.Error as error:
        raise Malformed(
            line, f'invalid CSV ({error}); close each quote, and write " inside one as ""'
        ) from None
    except ValueError as error:
        raise Malformed(line, str(error)) from None


def read_yaml(path: Path, text: bool) -> Values:
    from pytest_alicebench.data.literal_yaml import items

    return items("".join(lines(path, MAX_YAML)))


def read_parquet(path: Path, text: bool) -> Values:
    from arro3.io import read_parquet

    number = 0
    try:
        for batch in read_parquet(path, batch_size=64):
            for value in batch.to_struct_array().to_pylist():
                number += 1
                yield number, value
    except BaseException as error:
        # The reader raises plain `Exception`, and its panics derive from `BaseException`.
        if isinstance(error, GeneratorExit | KeyboardInterrupt | SystemExit):
            raise
        raise Malformed(number + 1, f"invalid Parquet ({error}); get a fresh copy") from None


FORMATS: dict[str, Callable[[Path, bool], Values]] = {
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".csv": read_table,
    ".tsv": read_table,
    ".yaml": read_yaml,
    ".yml": read_yaml,
    ".parquet": read_parquet,
}
