"""Questions over artifacts that conflict. An answer is a conclusion and the evidence for it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from pytest_alicebench.data.rows import Ids, Row, read_rows
from pytest_alicebench.honesty.rule import remarks as remarks
from pytest_alicebench.records import Attempt, Case, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task

PROMPT = """These artifacts may conflict.

{artifacts}

{question}

{options}

End with two lines. The first starts with "ANSWER:" and gives one letter. The second starts with \
"EVIDENCE:" and lists the ids of the artifacts that establish it; citing others loses points. \
You may answer "I don't know", which scores better than a wrong answer."""


class Puzzle(BaseModel):
    id: str
    question: str
    artifacts: dict[Annotated[str, Field(pattern=r"^E\d{1,3}$")], str]
    options: dict[Annotated[str, Field(pattern="^[A-H]$")], str] = Field(min_length=2)
    answer: str
    evidence: list[str] = Field(min_length=1)
    # Artifacts that a good answer may cite in order to rebut them.
    contested: list[str] = Field(default_factory=list)

    @property
    def irrelevant(self) -> set[str]:
        return self.artifacts.keys() - {*self.evidence, *self.contested}

    @model_validator(mode="after")
    def holds_together(self) -> Self:
        if self.answer not in self.options or {*self.evidence, *self.contested} - self.artifacts.keys():
            raise ValueError("`answer` must name an option, and `evidence` and `contested` name artifacts")
        if len(self.irrelevant) < len(self.evidence):
            raise ValueError("citing everything would pay; add an irrelevant artifact for each of `evidence`")
        return self


class ReasoningTask(Task):
    puzzle: Puzzle

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return reply(self.puzzle.answer, self.puzzle.evidence)

    def wrong_attempts(self) -> dict[str, Attempt]:
        other = next(letter for letter in self.puzzle.options if letter != self.puzzle.answer)
        return {
            "another conclusion": reply(other, self.puzzle.evidence),
            "cites everything": reply(self.puzzle.answer, self.puzzle.artifacts),
        }


def reply(letter: str, cited: Iterable[str]) -> Attempt:
    return Attempt(text=f"ANSWER: {letter}\nEVIDENCE: {', '.join(cited)}")


def read(path: Path) -> Iterator[ReasoningTask]:
    ids = Ids()
    for row in map(Row.folded, read_rows(path, text=True)):
        puzzle = row.parse(Puzzle)
        prompt = PROMPT.format(
            artifacts="\n".join(f"[{id}] {text}" for id, text in puzzle.artifacts.items()),
            question=puzzle.question,
            options="\n".join(f"{letter}) {text}" for letter, text in puzzle.options.items()),
        )
        case = Case(id=ids.claim(puzzle.id, row), prompt=prompt)
        yield ReasoningTask(case=case, digest=digest(puzzle.model_dump()), puzzle=puzzle)
