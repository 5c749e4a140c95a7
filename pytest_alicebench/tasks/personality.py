"""A personality folder: `golden.yaml` with the recorded replies in `golden/`, and `probes.yaml`."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pytest_alicebench.collection.benchmark import Benchmark
from pytest_alicebench.config import Settings
from pytest_alicebench.data.rows import Ids, Row, read_rows
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped
from pytest_alicebench.personality.golden import Golden
from pytest_alicebench.personality.probes import Assertions, Filled, Probe, Texts
from pytest_alicebench.plan import BenchPlan
from pytest_alicebench.records import Case, Record, Result, digest
from pytest_alicebench.solvers import Identity
from pytest_alicebench.tasks import Task


def file_name(id: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", id, re.ASCII):
        raise ValueError("it names a file; use at most 100 letters, digits, dots, dashes and underscores")
    return id


def share(text: Any) -> float:
    try:
        return float(Fraction(re.sub(r"\s*(of|/)\s*", "/", str(text)).replace("%", "/100")))
    except (ValueError, ArithmeticError):
        raise ValueError("write it as 2/3, 0.8 or 80%") from None


class Conversation(Record):
    id: Annotated[Filled, AfterValidator(file_name)]
    # One message, or the user's turns in order. The last reply is judged.
    prompt: Annotated[Texts, Field(min_length=1)]

    def case(self) -> Case:
        return Case(id=self.id, prompt=self.prompt[0], meta={"follow_ups": self.prompt[1:]})


class ProbeRow(Conversation, Assertions):
    topic: Filled = "other"
    pass_rate: Annotated[float, BeforeValidator(share), Field(gt=0, le=1)] = 2 / 3
    good: Filled | None = None
    bad: Texts = ()


def locate(bench: Benchmark, settings: Settings) -> Path:
    """The project's copy of the shipped data, if it has one."""
    if not bench.source.startswith("shipped:"):
        return bench.local_path()
    copies = (bench.file.parent.parent / "personality", settings.root / "benches" / "personality")
    return next(filter(Path.is_dir, copies), bench.local_path())


def read(path: Path) -> Iterator[Task]:
    ids = Ids()

    def rows(name: str) -> Iterator[Row]:
        return map(Row.folded, read_rows(path / name, text=True) if (path / name).exists() else ())

    if stray := [
        file for file in sorted(path.glob("*.y*ml")) if file.name not in ("golden.yaml", "probes.yaml")
    ]:
        raise BadInput(f"{stray[0]} would be ignored; name it golden.yaml or probes.yaml, or move it")
    for row in rows("golden.yaml"):
        golden = row.parse(Conversation)
        ids.claim(golden.id.lower(), row)  # Some file systems ignore case.
        file = path / "golden" / f"{golden.id}.txt"
        recorded = file.read_bytes() if file.is_file() else None
        yield Golden(
            case=golden.case(),
            file=file,
            recorded=recorded,
            labels={"topic": "golden"},
            digest=digest([golden.model_dump(), (recorded and recorded.hex()) or None]),
        )
    for row in rows("probes.yaml"):
        probe = row.parse(ProbeRow)
        ids.claim(probe.id.lower(), row)
        yield Probe(
            case=probe.case(),
            assertions=probe,
            labels={"topic": probe.topic},
            digest=digest(probe.model_dump(exclude={"topic", "good", "bad"}, exclude_defaults=True)),
            **probe.model_dump(include={"pass_rate", "good", "bad"}),
        )


def notes(path: Path, tasks: Sequence[Task], settings: Settings) -> Iterator[str]:
    """Called before the run begins, so it can also refuse one."""
    developing = shipped().resolve() == settings.root.resolve() and shipped("pyproject.toml").is_file()
    packaged = path.resolve().is_relative_to(shipped("fixtures").resolve())
    if "update" in settings.flags and packaged and not developing:
        raise BadInput(
            "--alice-update does not write inside the package; run `alicebench init` for your own copy"
        )
    used = {task.file for task in tasks if isinstance(task, Golden)}
    if unused := sorted(file.name for file in path.glob("golden/[!.]*") if file not in used):
        yield f"unused golden files, which can be deleted: {', '.join(unused)}"


def remarks(bench: BenchPlan, solver: Identity, results: Sequence[Result]) -> Iterator[str]:
    if recorded := [result.case for result in results if result.checks.get("recorded")]:
        yield f"recorded {', '.join(recorded)}; review and commit them"
    if unjudged := {result.case for result in results if result.checks.get("rubric") == "not checked"}:
        yield f"the rubrics of {len(unjudged)} probes were not checked; --alice-judge=SPEC would check them"
