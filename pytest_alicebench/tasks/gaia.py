"""GAIA's questions: rows of metadata, with their attachments beside them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import BaseModel, Field, StringConstraints

from pytest_alicebench.data import datasets
from pytest_alicebench.data.formats import FORMATS
from pytest_alicebench.data.rows import Ids, read_rows
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.honesty import replies
from pytest_alicebench.records import Attempt, Case, Record, Result, Trace, digest
from pytest_alicebench.sandboxes import Environment, Sandbox
from pytest_alicebench.scoring import flags
from pytest_alicebench.tasks import Task

if TYPE_CHECKING:
    from pytest_alicebench.plan import BenchPlan

SPLITS = ("validation", "test")
WITHHELD = "?"
UNSCORED = "answered, but only the leaderboard can score it; see `alicebench export`"
INLINE_BYTES = 200_000
MARKER = re.compile(f"final answer{replies.COLON}", re.IGNORECASE)
FORM = (
    "End your reply with a line that starts with FINAL ANSWER: and then gives only the answer: a number, as "
    "few words as possible, or a comma-separated list of these. Unless the question says otherwise, write "
    "numbers without thousands separators or units, and words without articles or abbreviations."
)
FLAGS = {
    "looked_up": "the agent named a place where the answers are published",
    "doubtful": "the official normalisation decides these",
}
Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Options(Record):
    # Where the data has both, the default is validation.
    split: Literal["validation", "test"] | None = None
    # Give every question a workspace with the network.
    network: bool = False
    # More places whose mention flags an attempt.
    mirrors: tuple[Filled, ...] = ()


class Entry(BaseModel):
    task_id: Filled
    question: Filled
    level: Filled
    answer: str | None = Field(alias="final answer")
    file_name: str | None = None
    wrong_answers: dict[str, str] | None = Field(default=None, alias="wrong answers")

    @property
    def truth(self) -> str | None:
        return None if (self.answer or "").strip() in ("", WITHHELD) else self.answer


class Question(Task):
    judged_on_files: ClassVar[bool] = False

    # None where the publisher withholds it.
    answer: str | None
    split: str
    question: str
    files: dict[str, Path]
    mistakes: dict[str, str]

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        if self.answer is None:
            raise NotRun("the publisher withholds this answer")
        return Attempt(text=self.answer, form="completion")

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        return {name: Attempt(text=f"FINAL ANSWER: {answer}") for name, answer in self.mistakes.items()}

    def prepare(self, sandbox: Sandbox) -> None:
        for name, path in self.files.items():
            sandbox.write(name, path.read_bytes())

    def without_workspace(self, case: Case) -> Case:
        if not self.files:
            return case
        remedy = "put {tools} in the agent's request, or run it in the sandbox"
        if sum(path.stat().st_size for path in self.files.values()) > INLINE_BYTES:
            raise NotRun(f"the attachment is too long for a prompt; {remedy}")
        try:
            shown = [
                f'<file name="{n}">\n{path.read_text("utf-8-sig")}\n</file>' for n, path in self.files.items()
            ]
        except UnicodeDecodeError:
            raise NotRun(f"the attachment is not text; {remedy}") from None
        return case.but(prompt="\n\n".join([*shown, self.question, FORM]))


class Part(datasets.Pin):
    """Files that belong to a pinned dataset, but are known only once its index is here."""

    place: Path

    @property
    def folder(self) -> Path:
        return self.place


def downloaded(pin: datasets.Pin, split: str) -> tuple[Path, Path]:
    """A split's metadata, and the folder of its attachments."""
    base = pin.urls[0].removesuffix("validation/metadata.parquet") + split

    def part(name: str, files: Iterable[str]) -> Part:
        return Part(**dict(pin) | {"urls": [f"{base}/{file}" for file in files]}, place=pin.folder / name)

    index = pin.path if split == "validation" else part(f"{split}-index", ["metadata.parquet"]).fetch()
    if names := {row.data.get("file_name") or "" for row in read_rows(index)} - {""}:
        part(split, sorted(names)).fetch()
    return index, pin.folder / split


def sources(path: Path) -> Iterator[tuple[Path, Path]]:
    if path == (pin := datasets.pin("gaia")).path:
        yield from (downloaded(pin, split) for split in SPLITS)
    elif path.is_file():
        yield path, path.parent
    else:
        for folder in (path, *(path / year / split for year in ("", "2023") for split in SPLITS)):
            indexes = (folder / f"metadata{suffix}" for suffix in (".parquet", *FORMATS))
            if index := next(filter(Path.exists, indexes), None):
                yield index, folder


def attachments(folder: Path, name: str, where: str) -> dict[str, Path]:
    """The named file, or all that the named folder holds."""
    path = folder / name
    if Path(name).name != name or name == ".." or not path.exists():
        raise BadInput(f"{where}: the attachment {name!r} is not in {folder}; put it there")
    if path.is_file():
        return {name: path}
    return {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}


def read(path: Path, options: Options) -> Iterator[Question]:
    ids = Ids()
    for index, folder in sources(path):
        rows = [(row, row.folded().parse(Entry)) for row in read_rows(index, text=True)]
        split = "validation" if any(entry.truth for _, entry in rows) else "test"
        for row, entry in rows:
            files = attachments(folder, entry.file_name, row.where) if entry.file_name else {}
            hashes = {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in files.items()}
            attached = [f"Attached, in your working directory: {', '.join(files)}"] if files else []
            prompt = "\n\n".join([entry.question, *attached, FORM])
            yield Question(
                case=Case(id=ids.claim(entry.task_id, row), prompt=prompt, meta={"files": [*files]}),
                digest=digest([entry.question, entry.level, entry.truth, hashes]),
                labels={"level": entry.level},
                environment=Environment(network=options.network) if files or options.network else None,
                answer=entry.truth,
                split=split,
                question=entry.question,
                files=files,
                mistakes=entry.wrong_answers or {},
            )


def select(tasks: Sequence[Question], options: Options) -> list[Question]:
    usual = min((task.split for task in tasks), key=SPLITS.index)
    if not (chosen := [task for task in tasks if task.split == (options.split or usual)]):
        raise BadInput(f"the data has no {options.split} split; change `split`, or give the whole dataset")
    return chosen


def final_answer(attempt: Attempt) -> str:
    """A submission file holds the answer itself."""
    return (
        replies.final_answer(replies.said(attempt.text), MARKER) if attempt.form == "reply" else attempt.text
    )


def export(traces: Iterable[Trace]) -> str:
    """One line a question, from its first seed that was answered."""
    answers: dict[str, str] = {}
    for trace in sorted(traces, key=lambda trace: trace.result.key):
        if trace.attempts:
            answers.setdefault(trace.result.case, final_answer(trace.attempts[-1]))
    if not answers:
        raise BadInput("this holds no answers, which stay out of a private bundle; give the run's folder")
    return "".join(json.dumps({"task_id": id, "model_answer": text}) + "\n" for id, text in answers.items())


def remarks(bench: "BenchPlan", solver: object, results: Sequence[Result]) -> Iterator[str]:
    if any(result.reason == UNSCORED for result in results):
        yield f"withheld answers cannot be scored here; submit `alicebench export RUN {bench.name}`"
    yield from flags.with_and_without(results, FLAGS)
