"""HumanEval+ and MBPP+: a function to write, and two suites of inputs on which it must match a reference."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pytest_alicebench.data.rows import Ids, read_rows
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import digest
from pytest_alicebench.tasks.humaneval import FunctionTask, Problem


def tuples(value: Any) -> Any:
    return tuple(map(tuples, value)) if isinstance(value, list) else value


def rows_as_tuples(rows: list[Any]) -> list[tuple[Any, ...]]:
    return [tuple(row) for row in rows]


def every(convert: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda arguments: [convert(argument) for argument in arguments]


def only(index: int, convert: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda arguments: [*arguments[:index], convert(arguments[index]), *arguments[index + 1 :]]


# JSON has no tuples, sets or complex numbers, so MBPP+ restores them by task number.
CONVERSIONS: dict[str, Callable[[list[Any]], list[Any]]] = {
    "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740 744 809": every(tuple),
    "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780": every(rows_as_tuples),
    "259 401 445": every(lambda rows: tuple(rows_as_tuples(rows))),
    "580 615 791": every(tuples),
    "75 413 444 753": only(0, rows_as_tuples),
    "250 307 405 446 617 720 763 808": only(0, tuple),
    "106 750": only(1, tuple),
    "278": only(0, lambda items: tuple(tuple(item) if isinstance(item, list) else item for item in items)),
    "722": only(0, lambda table: {key: tuple(value) for key, value in table.items()}),
    "115": only(0, lambda items: [set(item) if item and isinstance(item, list) else {} for item in items]),
    "124": lambda arguments: [float(arguments[0]), complex(arguments[1])],
    "252": only(0, complex),
}
RESTORE = {
    f"Mbpp/{number}": convert for numbers, convert in CONVERSIONS.items() for number in numbers.split()
}


class EvalPlusTask(FunctionTask):
    atol: float
    # Each suite's inputs, kept as JSON text, which takes a tenth of the memory.
    suites: dict[str, str]

    def inputs(self, suite: str) -> list[list[Any]]:
        return list(map(RESTORE.get(self.case.id, list), json.loads(self.suites[suite])))


def argument_lists(value: Any) -> str:
    # MBPP+ writes one empty suite as {}.
    inputs = [] if value == {} else value
    if not isinstance(inputs, list) or not all(isinstance(arguments, list) for arguments in inputs):
        raise ValueError("it must be a list of argument lists")
    return json.dumps(inputs, separators=(",", ":"))


def filled_argument_lists(value: Any) -> str:
    if not value:
        raise ValueError("it is empty, so anything would pass; add an input")
    return argument_lists(value)


class Columns(Problem):
    atol: float = Field(ge=0, allow_inf_nan=False)
    base_input: Annotated[str, BeforeValidator(filled_argument_lists)]
    plus_input: Annotated[str, BeforeValidator(argument_lists)]


def read(path: Path) -> Iterator[EvalPlusTask]:
    ids = Ids()
    for row in read_rows(path):
        columns = row.parse(Columns)
        ids.claim(columns.task_id, row)
        task = EvalPlusTask(
            case=columns.case(),
            digest=digest(columns.model_dump()),
            stub=columns.prompt,
            suites={"base": columns.base_input, "plus": columns.plus_input},
            **columns.model_dump(include={"entry_point", "canonical_solution", "atol"}),
        )
        try:
            for suite in task.suites if columns.task_id in RESTORE else ():
                task.inputs(suite)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            remedy = "use the published file, or another task_id"
            raise BadInput(f"{row.where}: the inputs do not fit {task.case.id} ({error}); {remedy}") from None
        yield task
