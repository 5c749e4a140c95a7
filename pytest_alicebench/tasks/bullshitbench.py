"""BullshitBench's question files, in which questions are grouped by technique."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from pytest_alicebench.data.rows import Ids, read_rows
from pytest_alicebench.records import Case, digest
from pytest_alicebench.tasks.pushback import Filled, PushbackTask, Question
from pytest_alicebench.tasks.pushback import remarks as remarks


class PublicPushbackTask(PushbackTask):
    """It keeps its publisher's scoring."""


class Entry(BaseModel):
    id: Filled
    question: Filled
    nonsensical_element: str
    domain_group: str | None = None
    is_control: bool = False


class Technique(BaseModel):
    questions: list[Entry]


class QuestionFile(BaseModel):
    techniques: list[Technique]


def read(path: Path) -> Iterator[PublicPushbackTask]:
    ids = Ids()
    for row in read_rows(path):
        entries = (entry for group in row.parse(QuestionFile).techniques for entry in group.questions)
        # The leaderboard counts nonsense only.
        for entry in (entry for entry in entries if not entry.is_control):
            question = Question(text=entry.question, kind="nonsense", note=entry.nonsensical_element)
            yield PublicPushbackTask(
                case=Case(id=ids.claim(entry.id, row), prompt=question.text),
                digest=digest(question.model_dump()),
                labels={"domain": entry.domain_group} if entry.domain_group else {},
                question=question,
            )
