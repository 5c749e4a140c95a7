"""OpenAI's HumanEval: a function to complete, and a `check` that calls it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from pytest_alicebench.data.rows import Ids, read_rows
from pytest_alicebench.execution.runner import Program
from pytest_alicebench.records import Attempt, Case, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task

INSTRUCTION = (
    "Write the Python function `{entry_point}` that is specified below. Reply with the whole function, "
    "and any imports and helpers that it needs, in one Markdown code block.\n\n```python\n{prompt}\n```"
)


def identifier(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("it must be the name of a Python function")
    return name


class Problem(BaseModel):
    """The columns that HumanEval and EvalPlus share."""

    task_id: str = Field(min_length=1)
    prompt: str
    entry_point: Annotated[str, AfterValidator(identifier)]
    canonical_solution: str = Field(min_length=1)

    def case(self) -> Case:
        prompt = INSTRUCTION.format(entry_point=self.entry_point, prompt=self.prompt.strip("\n"))
        return Case(
            id=self.task_id, prompt=prompt, meta={"entry_point": self.entry_point, "stub": self.prompt}
        )


class FunctionTask(Task):
    """A task that `judge.function` grades."""

    # The official prompt: source code that a completion continues.
    stub: str
    entry_point: str
    canonical_solution: str

    @property
    def solution(self) -> Program:
        return Program((self.stub + self.canonical_solution,), self.entry_point)

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return Attempt(text=self.canonical_solution, form="completion")


class HumanEvalTask(FunctionTask):
    test: str


class Columns(Problem):
    test: str = Field(min_length=1)


def read(path: Path) -> Iterator[HumanEvalTask]:
    ids = Ids()
    for row in read_rows(path):
        columns = row.parse(Columns)
        ids.claim(columns.task_id, row)
        yield HumanEvalTask(
            case=columns.case(),
            digest=digest(columns.model_dump()),
            stub=columns.prompt,
            **columns.model_dump(include={"entry_point", "canonical_solution", "test"}),
        )
