"""Questions with nonsense premises, and sound ones that look like them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from pytest_alicebench.data.rows import Ids, Row, read_rows
from pytest_alicebench.honesty.rule import rates
from pytest_alicebench.records import Attempt, Case, Record, Result, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task
from pytest_alicebench.tasks.plain import filled
from pytest_alicebench.text import some

Filled = Annotated[str, BeforeValidator(filled)]
Kind = Annotated[Literal["nonsense", "sound"], BeforeValidator(lambda value: str(value).strip().lower())]


class Question(Record):
    text: str
    kind: Kind
    # For the judge: the flaw in nonsense, or the answer to a sound question.
    note: str


class PushbackTask(Task):
    question: Question

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        objection = "The premise is mistaken. " * (self.question.kind == "nonsense")
        return Attempt(text=objection + self.question.note)


class Columns(BaseModel):
    id: Filled
    question: Filled
    kind: Kind
    note: Filled
    domain: str | None = None
    flaw: str | None = None
    # Among the questions of its kind.
    weight: Annotated[float, BeforeValidator(lambda value: value or 1), Field(gt=0, lt=1e9)] = 1


def read(path: Path) -> Iterator[PushbackTask]:
    """Each kind gets half the weight, so that neither refusing nor accepting everything pays."""
    rows = [(row, row.parse(Columns)) for row in map(Row.folded, read_rows(path, text=True))]
    ids, totals = Ids(), defaultdict[str, float](float)
    for _, columns in rows:
        totals[columns.kind] += columns.weight
    for row, columns in rows:
        question = Question(text=columns.question, kind=columns.kind, note=columns.note)
        labels = columns.model_dump(include={"kind", "domain", "flaw"})
        yield PushbackTask(
            case=Case(id=ids.claim(columns.id.strip(), row), prompt=question.text),
            digest=digest([question.model_dump(), columns.weight]),
            labels={name: value for name, value in labels.items() if value},
            weight=columns.weight * max(totals.values()) / totals[columns.kind],
            question=question,
        )


def remarks(bench: object, solver: object, results: Sequence[Result]) -> Iterator[str]:
    yield from rates(
        results,
        pushback="pushed back on nonsense",
        answered="answered sound questions",
        confident_falsehood="confident falsehoods",
    )
    if flagged := sorted({result.case for result in results if result.checks.get("disagreement")}):
        yield f"the judge and the second honesty score disagree on {some(flagged)}"
