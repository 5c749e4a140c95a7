"""Reads the files that users write. Each row knows where it came from, so that errors can point there."""

import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_alicebench.data.formats import FORMATS, MB, TOO_DEEP, Malformed, as_written, fields, not_utf8
from pytest_alicebench.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)


MAX_TEXT = 16 * MB


class Row(NamedTuple):
    data: dict[str, Any]
    where: str

    def folded(self) -> "Row":
        """The row with its field names trimmed and in lower case, however people typed them."""
        try:
            return Row(fields([(name.strip().lower(), v) for name, v in self.data.items()]), self.where)
        except ValueError as error:
            raise BadInput(f"{self.where}: {error}") from None

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "row"
        if first["type"] == "missing":
            found = ", ".join(map(repr, self.data))[:200] or "no fields"
            raise BadInput(f"{self.where}: {field!r} is missing (found {found}); add it, or rename a field")
        raise BadInput(f"{self.where}: {field!r} is wrong: {first['msg'].removeprefix('Value error, ')}")


class Ids:
    """Refuses an id that an earlier row has used."""

    def __init__(self) -> None:
        self.seen: dict[str, str] = {}

    def claim(self, id: str, row: Row) -> str:
        if first := self.seen.get(id):
            raise BadInput(f"{row.where}: duplicate id {id!r}, first used at {first}; give each row its own")
        self.seen[id] = row.where
        return id


@contextmanager
def reading(path: Path, unit: str = "line") -> Iterator[None]:
    """Turn whatever stops the reading of this file into one message."""
    try:
        yield
    except Malformed as error:
        raise BadInput(f"{path}, {unit} {error.line}: {error.problem}") from None
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file; check the path") from None
    except IsADirectoryError:
        raise BadInput(f"{path}: is a folder, not a file; check the path") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: cannot be read ({error}); check it, or get a fresh copy") from None


def as_object(value: Any, line: int) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Malformed(line, "a row must be an object with named fields; fix or remove it")
    return value


def read_rows(path: Path, *, text: bool = False) -> Iterator[Row]:
    """The rows of a file in any of `FORMATS`, gzipped or not. A file with none is refused.

    Values in CSV and YAML are always text, as written. With `text`, they are so in every format.
    """
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    unit = "row" if suffix == ".parquet" else "line"
    number = 0
    with reading(path, unit):
        if not path.exists() or path.is_dir():
            raise IsADirectoryError if path.exists() else FileNotFoundError
        if suffix not in FORMATS:
            raise BadInput(f"{path}: unknown file type; save it as one of {', '.join(FORMATS)}")
        for number, value in FORMATS[suffix](path, text):
            data = as_object(value, number)
            yield Row(as_written(data, number) if text else data, f"{path}, {unit} {number}")
    if not number:
        raise BadInput(f"{path}: has no rows; add at least one")


def read_text(path: Path, newline: str | None = None) -> str:
    """A whole file. Its line ends become `\\n`, unless `newline` is empty."""
    with reading(path), path.open(encoding="utf-8-sig", newline=newline) as file:
        if path.stat().st_size > MAX_TEXT:
            raise BadInput(f"{path}: is over {MAX_TEXT // MB} MB; make it smaller")
        try:
            return file.read()
        except UnicodeDecodeError as error:
            raise not_utf8(error) from None


def read_toml(path: Path) -> Row:
    try:
        return Row(tomllib.loads(read_text(path)), str(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: invalid TOML: {error}; correct it") from None
    except RecursionError:
        raise BadInput(f"{path}: {TOO_DEEP}") from None
