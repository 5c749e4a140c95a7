"""Plain task files: rows of `id`, `prompt` and `answer`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, Field

from pytest_alicebench.data.formats import tidy
from pytest_alicebench.data.rows import Ids, Row, read_rows
from pytest_alicebench.records import Attempt, Case, Text, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task


class PlainTask(Task):
    answer: Text
    # The row's other columns.
    extra: dict[str, Any] = Field(default_factory=dict)

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return Attempt(text=self.answer)


def filled(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("it must be text or a number; put quotes around it")
    if not value or value.isspace():
        raise ValueError("it is empty or null; fill it in, or remove the row")
    if "\0" in value:
        raise ValueError("it holds a NUL character, which nobody could see or type; remove it")
    return str(value)


class Columns(BaseModel):
    id: Annotated[str, BeforeValidator(filled)]
    prompt: Annotated[str, BeforeValidator(filled)]
    answer: Annotated[str, BeforeValidator(filled)]


def read(path: Path) -> Iterator[PlainTask]:
    ids, required = Ids(), set(Columns.model_fields)
    for row in map(Row.folded, read_rows(path, text=True)):
        columns = row.parse(Columns)
        case = Case(id=ids.claim(tidy(columns.id), row), prompt=normalize("NFC", columns.prompt))
        answer = tidy(columns.answer)
        # A table cannot leave a cell out, so an empty one counts as absent.
        extra = {k: v for k, v in row.data.items() if k not in required and v not in (None, "")}
        yield PlainTask(
            case=case, answer=answer, extra=extra, digest=digest([case.id, case.prompt, answer, extra])
        )
