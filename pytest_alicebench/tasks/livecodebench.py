"""LiveCodeBench's code generation rows. They run to gigabytes, so a task keeps only its row's place."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field, Json

from pytest_alicebench.contests.payload import Example, decode_tests
from pytest_alicebench.data.formats import MAX_LINE, MB, json_errors
from pytest_alicebench.data.rows import Ids, Row, as_object, reading
from pytest_alicebench.errors import BadInput, Fault, NotRun
from pytest_alicebench.records import Attempt, Case, Record, Result, Trace, digest
from pytest_alicebench.reply_text import blocks, spoken
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task

if TYPE_CHECKING:
    from pytest_alicebench.plan import BenchPlan
    from pytest_alicebench.solvers import Identity

PROMPT = "Solve this problem in Python.\n\n{}\n\n{}\n\nEnd your reply with the program, in one code block."
STDIN = "The program must read its input from standard input, and print its answer to standard output."
STARTER = "Complete this code, and keep its names:\n\n```python\n{}\n```"
PROGRAM = re.compile(r"(?m)^(?:def|class) |\binput\(|\bsys\.stdin\b|\bopen\(0|\bimport stdin\b")
# The publisher's ERRATA.md, with LeetCode's titles as question ids.
DEFECTS = {
    "several valid answers": "abc311_c abc326_d abc327_b abc333_e abc343_a abc343_e abc362_c arc185_c "
    "3194 3221 3453",
    "interactive": "abc337_e abc355_e",
    "wrong tests": "abc350_c arc189_a 3308 3363",
}
ERRATA = {id: defect for defect, ids in DEFECTS.items() for id in ids.split()}


class Options(Record):
    # The first and last contest days, both included.
    start: date = date.min
    end: date = date.max
    comparison: Literal["exact", "tolerant"] = "exact"


class Metadata(BaseModel):
    func_name: str | None = None


class Columns(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question_id: str = Field(min_length=1)
    question_content: str = Field(min_length=1)
    platform: str
    contest_date: datetime
    difficulty: str
    starter_code: str
    public_test_cases: str
    private_test_cases: str
    metadata: Json[Metadata]

    def digest(self) -> str:
        private = hashlib.sha256(self.private_test_cases.encode(errors="backslashreplace")).hexdigest()
        return digest([self.model_dump(mode="json", exclude={"private_test_cases"}), private])


class ContestTask(Task):
    path: Path
    line: int
    offset: int
    # The method to call. Without one, the program reads standard input.
    function: str | None

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        raise NotRun("LiveCodeBench publishes no solutions; name a solver with --alice-solver=SPEC")

    def tests(self) -> list[Example]:
        """The public tests and then the private ones, read from the file again."""
        _, _, row = next(rows(self.path, self.line, self.offset), (0, 0, None))
        if row is None or (columns := row.parse(Columns)).digest() != self.digest:
            raise Fault(f"{self.path}: changed during the run; run again")
        try:
            tests = decode_tests(columns.public_test_cases) + decode_tests(columns.private_test_cases)
        except ValueError as error:
            cause = " ".join(str(error).split())[:150]
            raise Fault(f"{row.where}: the tests cannot be decoded ({cause}); get a fresh copy") from None
        if not tests:
            raise Fault(f"{row.where}: has no tests; get a fresh copy")
        return tests


def rows(path: Path, first_line: int = 1, offset: int = 0) -> Iterator[tuple[int, int, Row]]:
    """Each row from this place on, with its line and offset."""
    with reading(path), path.open("rb") as file:
        file.seek(offset)
        for line in count(first_line):
            offset = file.tell()
            with json_errors(line, "put one whole object on each line, or get a fresh copy"):
                if not (text := file.readline(MAX_LINE).decode("utf-8-sig")):
                    return
                if text.isspace():
                    continue
                if file.tell() - offset == MAX_LINE:
                    raise ValueError(f"the line is over {MAX_LINE // MB} MB; give each row its own line")
                # Dropping the text halves the memory that a long row holds while it is used.
                data, text = json.loads(text), ""
            yield line, offset, Row(as_object(data, line), f"{path}, line {line}")


def read(path: Path, options: Options) -> Iterator[ContestTask]:
    """The rows of a .jsonl file, or of each one in a folder."""
    if path.is_file() and path.suffix.lower() != ".jsonl":
        raise BadInput(f"{path}: is not a .jsonl file; give the publisher's files, uncompressed")
    ids = Ids()
    for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
        for line, offset, row in rows(file):
            columns = row.parse(Columns)
            id, day = ids.claim(columns.question_id, row), columns.contest_date.date()
            function = columns.metadata.func_name
            form = STARTER.format(columns.starter_code) if function else STDIN
            labels = {
                "difficulty": columns.difficulty,
                "window": f"{day.year}-H{1 + (day.month > 6)}",
                "date": day.isoformat(),
            }
            yield ContestTask(
                case=Case(id=id, prompt=PROMPT.format(columns.question_content, form)),
                digest=columns.digest(),
                labels=labels | ({"defect": ERRATA[id]} if id in ERRATA else {}),
                path=file.resolve(),
                line=line,
                offset=offset,
                function=function,
            )


def select(tasks: Sequence[Task], options: Options) -> list[Task]:
    days = [date.fromisoformat(task.labels["date"]) for task in tasks]
    if chosen := [task for task, day in zip(tasks, days, strict=True) if options.start <= day <= options.end]:
        return chosen
    raise BadInput(
        f"no problem lies between `start` and `end`; the data runs from {min(days)} to {max(days)}"
    )


def remarks(bench: "BenchPlan", solver: "Identity", results: Sequence[Result]) -> Iterator[str]:
    labels = {result.case: bench.cases[result.case].labels for result in results}

    def score(cases: set[str]) -> str:
        scores = [result.score for result in results if result.case in cases]
        return f"{fmean(scores):.1f} on {len(cases)} of {len(labels)} problems" if cases else "no problems"

    if solver.cutoff:
        newer = {case for case in labels if labels[case]["date"] > solver.cutoff.isoformat()}
        if newer:
            older = labels.keys() - newer
            yield f"up to the cutoff, {solver.cutoff}: {score(older)}; after it: {score(newer)}"
        else:
            yield f"no problem is newer than the cutoff, {solver.cutoff}, so the model may have seen them all"
    elif not solver.selfcheck:
        yield "the model may have seen these problems; give the solver a `cutoff` to score newer ones apart"
    if flawed := labels.keys() & ERRATA:
        named = ", ".join(f"{case} ({ERRATA[case]})" for case in sorted(flawed))
        sound = labels.keys() - flawed
        yield f"{score(set(labels))}; without known defects, {score(sound)}. Defective: {named}"
    if bench.options.get("comparison") == "tolerant":
        yield "floats were compared with a tolerance, which the official grader does not do"


def code_of(attempt: Attempt) -> str:
    """A reply's last block, unless that is a sample run or the like and an earlier one is a program."""
    if attempt.form != "reply":
        return attempt.text
    codes = [block.code.removesuffix("\n") for block in blocks(spoken(attempt.text))]
    return ["", *codes, *filter(PROGRAM.search, codes)][-1]


def export(traces: Iterable[Trace]) -> str:
    """The file that the official evaluator grades. A seed that has no attempt gets an empty program."""
    programs: dict[str, list[str]] = {}
    for trace in sorted(traces, key=lambda trace: trace.result.key):
        code = code_of(trace.attempts[-1]) if trace.attempts else ""
        programs.setdefault(trace.result.case, []).append(code)
    return json.dumps([{"question_id": id, "code_list": codes} for id, codes in programs.items()], indent=1)
