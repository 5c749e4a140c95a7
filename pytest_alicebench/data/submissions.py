"""The formats in which attempts are handed in. A row's fields tell which one it is in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator

from pytest_alicebench.data.formats import tidy
from pytest_alicebench.data.rows import Row, read_rows
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Attempt

Id = Annotated[str, BeforeValidator(lambda value: tidy(value) or None if isinstance(value, str) else value)]
# Null is how most tools write that the model produced nothing.
Output = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


def textual(reply: object) -> object:
    if isinstance(reply, dict):
        raise ValueError("it must be text, or a list with a text for each turn")
    return reply


class Line(NamedTuple):
    """One seed of one case."""

    case: str
    attempts: tuple[Attempt, ...]
    bench: str | None = None
    # Without one, a case's n-th line is its n-th seed.
    seed: int | None = None
    # What picks one of the attempts: the conversation's turns, or the body's calls to the solver.
    counts: Literal["nothing", "turns", "calls"] = "nothing"


class Submission(BaseModel):
    bench: str | None = None

    def line(self, case: str, attempt: Attempt, seed: int | None = None) -> Line:
        return Line(case, (attempt,), self.bench or None, seed)

    def lines(self) -> Iterator[Line]:
        raise NotImplementedError


class Reply(Submission):
    case: Id
    reply: Annotated[Output | list[Output], BeforeValidator(textual)]
    tools_used: tuple[str, ...] | None = None

    def lines(self) -> Iterator[Line]:
        texts = self.reply if isinstance(self.reply, list) else [self.reply]
        attempts = tuple(Attempt(text=text, tools_used=self.tools_used or ()) for text in texts)
        yield Line(
            self.case, attempts, self.bench or None, counts="turns" if texts is self.reply else "nothing"
        )


class EvalPlusSolution(Submission):
    task_id: Id
    solution: Output

    def lines(self) -> Iterator[Line]:
        yield self.line(self.task_id, Attempt(text=self.solution, form="program"))


class EvalPlusCompletion(Submission):
    task_id: Id
    completion: Output

    def lines(self) -> Iterator[Line]:
        yield self.line(self.task_id, Attempt(text=self.completion, form="completion"))


class SweBench(Submission):
    instance_id: Id
    model_patch: Output

    def lines(self) -> Iterator[Line]:
        # Every line is seed 0, so the last one for an id wins.
        yield self.line(self.instance_id, Attempt(diff=self.model_patch), seed=0)


class LiveCodeBench(Submission):
    question_id: Id
    code_list: list[Output]

    def lines(self) -> Iterator[Line]:
        for code in self.code_list:
            yield self.line(self.question_id, Attempt(text=code, form="program"))


class Gaia(Submission):
    task_id: Id
    model_answer: Output

    def lines(self) -> Iterator[Line]:
        yield self.line(self.task_id, Attempt(text=self.model_answer, form="completion"))


# By the field that holds the output. The first that a row has decides.
FORMATS: dict[str, type[Submission]] = {
    "reply": Reply,
    "solution": EvalPlusSolution,
    "completion": EvalPlusCompletion,
    "model_patch": SweBench,
    "code_list": LiveCodeBench,
    "model_answer": Gaia,
}


def read_lines(path: Path) -> Iterator[Line]:
    for whole in read_rows(path, text=True):
        for row in map(Row.folded, unkeyed(whole)):
            field = next((field for field in FORMATS if field in row.data), None)
            if field is None:
                raise BadInput(
                    f"{row.where}: has none of the fields {', '.join(FORMATS)}; "
                    'write lines like {"case": ID, "reply": TEXT}'
                )
            yield from row.parse(FORMATS[field]).lines()


def is_cruxeval(entry: tuple[str, object]) -> bool:
    return entry[0].startswith("sample_") and isinstance(entry[1], list)


def unkeyed(row: Row) -> list[Row]:
    """SWE-bench predictions and CRUXEval generations also come as one object, keyed by id."""
    keyed = row.data.get("raw_generations", row.data)
    if keyed and isinstance(keyed, dict) and all(map(is_cruxeval, keyed.items())):
        pairs = ((id, text) for id, texts in keyed.items() for text in texts)
        return [Row({"case": id, "reply": text}, f"{row.where}, key {id!r}") for id, text in pairs]
    if row.data and all(isinstance(value, dict) for value in row.data.values()):
        return [Row({"instance_id": id} | data, f"{row.where}, key {id!r}") for id, data in row.data.items()]
    return [row]
