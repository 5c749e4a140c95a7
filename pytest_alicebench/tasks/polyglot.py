"""Aider's polyglot benchmark: Exercism's exercises, in LANGUAGE/exercises/practice/SLUG."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, Field, SkipValidation

from pytest_alicebench import edit_formats
from pytest_alicebench.data.rows import read_rows
from pytest_alicebench.errors import BadInput
from pytest_alicebench.exercises import toolchains
from pytest_alicebench.exercises.languages import LANGUAGES, Name
from pytest_alicebench.records import Attempt, Case, Record, Result, digest
from pytest_alicebench.repositories import files, workspace
from pytest_alicebench.repositories.files import Files
from pytest_alicebench.sandboxes import Environment, Sandbox
from pytest_alicebench.tasks import Task

if TYPE_CHECKING:
    from pytest_alicebench.plan import BenchPlan
    from pytest_alicebench.solvers import Identity

# The key in `Attempt.meta` for the solution files as a workspace holds them.
FILES = "files"
MAX_FILE_BYTES = 1 << 20
DOCS = (".docs/introduction.md", ".docs/instructions.md", ".docs/instructions.append.md")
BUILD_FILES = ("CMakeLists.txt", "Cargo.toml")
# Not every test is declared as one: Go's tables of cases are declared as files to show.
TEST = re.compile(r"_test\.\w+$|\.spec\.js$|^(?:src/test|tests|benches)/")
REQUEST = (
    "Solve the exercise by changing {names}. Keep the names of the functions and classes that are there, "
    "since tests call them. Use only the standard library and what the project already depends on."
)
HOW = "If you have a workspace that holds these files, edit them there. Otherwise, reply with your edits. "


class Options(Record):
    edit_format: edit_formats.Format = "whole"
    languages: tuple[Name, ...] = ()
    tries: int = Field(default=2, ge=1, le=10)
    # How often, within a try, a reply whose edits do not apply is sent back.
    repairs: int = Field(default=3, ge=0, le=10)


class Declared(BaseModel):
    solution: list[str] = Field(min_length=1)
    test: list[str] = Field(min_length=1)
    example: list[str] = Field(min_length=1)
    editor: list[str] = []


class Config(BaseModel):
    files: Declared


class Exercise(Task):
    tool_loop: ClassVar[bool] = False

    environment: Environment
    language: str
    options: Options
    stubs: dict[str, str] = Field(repr=False)
    example: dict[str, str] = Field(repr=False)
    visible: SkipValidation[Files] = Field(repr=False)
    tests: SkipValidation[Files] = Field(repr=False)

    @property
    def turns(self) -> int:
        return self.options.tries * (1 + self.options.repairs)

    def may_write(self, name: str) -> bool:
        additions = LANGUAGES[self.language].additions
        new = name not in self.visible and name not in self.tests
        return name in self.stubs or bool(new and additions and re.fullmatch(additions, name))

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return Attempt(meta={FILES: self.example})

    def prepare(self, sandbox: Sandbox) -> None:
        workspace.overlay(sandbox, self.visible)

    def capture(self, sandbox: Sandbox, attempt: Attempt) -> Attempt:
        added = sandbox.run("find src -type f 2>/dev/null | head -100").output.split("\n")
        found: dict[str, Any] = {}
        for name in filter(self.may_write, dict.fromkeys([*self.stubs, *added])):
            with suppress(OSError):
                found[name] = text_of(sandbox.read(name)[:MAX_FILE_BYTES])
        return attempt if found == self.stubs else attempt.but(meta={**attempt.meta, FILES: found})


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def read(path: Path, options: Options) -> Iterator[Exercise]:
    for language in LANGUAGES:
        for folder in sorted(path.glob(f"{language}/exercises/practice/[!.]*/")):
            try:
                yield exercise(language, folder, options)
            except KeyError as error:
                raise BadInput(f"{folder}: lacks the file {error}; restore it from the repository") from None


def exercise(language: str, folder: Path, options: Options) -> Exercise:
    declared = next(read_rows(folder / ".meta" / "config.json")).parse(Config).files
    content = files.load(folder)

    def texts(names: Sequence[str]) -> dict[str, str]:
        return {name: text_of(content[name].data) for name in names}

    # Folders such as .meta and .approaches hold solutions.
    public = {name: file for name, file in content.items() if not re.match(r"\.[^/]*/", name)}
    tests = {name: content[name] for name in (*declared.test, *filter(TEST.search, public))}
    visible = {name: file for name, file in public.items() if name not in (*tests, *declared.example)}
    stubs = texts([name for name in declared.solution if name not in (*BUILD_FILES, *tests)])
    if not stubs:
        raise BadInput(f"{folder}: has no file to edit; name one under `solution` in .meta/config.json")
    example = stubs | {place(name, list(stubs)): text for name, text in texts(declared.example).items()}
    if manifest := content.get(".meta/Cargo-example.toml"):
        example["Cargo.toml"] = text_of(manifest.data)
    docs = texts([name for name in DOCS if name in content or name == DOCS[1]])
    support = texts([name for name in declared.editor if name in visible and name not in stubs])
    parts = [
        *docs.values(),
        REQUEST.format(names=", ".join(stubs)),
        edit_formats.listing(stubs),
        support and f"These files are read-only:\n\n{edit_formats.listing(support)}",
        HOW + edit_formats.INSTRUCTIONS[options.edit_format],
    ]
    return Exercise(
        case=Case(
            id=f"{language}/{folder.name}",
            prompt="\n\n".join(part.strip() for part in parts if isinstance(part, str)),
            meta={"language": language, "files": list(stubs)},
        ),
        digest=digest([language, folder.name, docs, list(stubs), list(support), example, sums(public)]),
        labels={"language": language},
        # CMake takes the exercise's name from its folder's.
        environment=toolchains.environment(language).but(workdir=f"/workspace/{folder.name}"),
        language=language,
        options=options,
        stubs=stubs,
        example=example,
        visible=visible,
        tests=tests,
    )


def sums(content: Files) -> dict[str, str]:
    """Without modes, which not every archive or file system keeps."""
    return files.hashes({name: files.File(file.data) for name, file in content.items()})


def place(example: str, stubs: list[str]) -> str:
    """Where an example file belongs. Java's keep their names; the others stand in for a stub."""
    if example.endswith(".java"):
        return posixpath.join(posixpath.dirname(stubs[0]), posixpath.basename(example))
    return next((stub for stub in stubs if Path(stub).suffix == Path(example).suffix), stubs[0])


def select(tasks: Sequence[Task], options: Options) -> list[Task]:
    if chosen := [task for task in tasks if task.labels["language"] in (options.languages or LANGUAGES)]:
        return chosen
    raise BadInput(f"the data has no exercise in {', '.join(options.languages)}; change `languages`")


def remarks(bench: "BenchPlan", solver: "Identity", results: Sequence[Result]) -> Iterator[str]:
    tries = range(1, bench.options["tries"] + 1)
    solved_in = [result.checks.get("tries") if result.outcome == "solved" else None for result in results]
    rates = (100 * fmean(used is not None and used <= most for used in solved_in) for most in tries)
    line = ", ".join(f"solved by try {most}: {rate:.1f}%" for most, rate in zip(tries, rates, strict=True))
    if formed := [r.checks["well_formed"] for r in results if r.graded and "well_formed" in r.checks]:
        line += f"; well formed ({bench.options['edit_format']}): {100 * fmean(formed):.1f}%"
    yield line
