"""Our own code sets: a folder with one TOML file for each task."""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import BeforeValidator, Field, StringConstraints

from pytest_alicebench.code_sets import answers, detection
from pytest_alicebench.code_sets.answers import Tree
from pytest_alicebench.code_sets.score import Options as Options
from pytest_alicebench.code_sets.structure import Rule
from pytest_alicebench.data.rows import read_toml
from pytest_alicebench.errors import BadInput
from pytest_alicebench.extraction import try_parse
from pytest_alicebench.records import Attempt, Case, Record, digest
from pytest_alicebench.repositories import edits, workspace
from pytest_alicebench.sandboxes import Environment, Sandbox
from pytest_alicebench.tasks import Task

SOLUTION, REPRODUCTION = "solution.py", "test_reproduction.py"
HOW_TO_ANSWER = (
    "Use Python 3.11 and its standard library. The hidden tests give your code {cpu_s:g} seconds of CPU time "
    "in all. Reply with the whole text of each file that you write or change, each in a fenced block whose "
    "first line is like `# file: {path}`."
)
# Tools differ on both, so a limit means nothing without it.
HOW_WE_COUNT = (
    "Cyclomatic complexity is 1, plus 1 for each `if`, `elif`, `for`, `while`, `except`, `case`, `and` and "
    "`or`, in expressions too. A function's statements include nested ones, but not its docstring."
)
RelativePath = Annotated[str, Field(pattern=r"^(\w[\w.-]*/)*\w[\w.-]*$")]


class Edit(edits.Edit):
    file: RelativePath | None = None


Change = Annotated[
    list[Edit],
    BeforeValidator(
        lambda it: [{"new": it}] if isinstance(it, str) else [it] if isinstance(it, dict) else it
    ),
]


class Spec(Record):
    version: Literal[1] = 1
    level: Literal["easy", "medium", "hard"]
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    files: dict[RelativePath, str] = Field(default_factory=dict)
    solution: Change = Field(default_factory=list)
    wrong: dict[str, Change] = Field(default_factory=dict)
    reproduction: str = ""
    guard: str = ""
    tests: str = ""
    structure: list[Rule] = Field(default_factory=list)
    root_cause: str = ""
    cpu_s: float = Field(default=5, gt=0, le=300)
    # These make it a detection task: CWE numbers by file, and named answers that are wrong.
    weaknesses: dict[str, list[int]] = Field(default_factory=dict)
    wrong_findings: dict[str, dict[str, list[int]]] = Field(default_factory=dict)

    @property
    def test_sources(self) -> dict[str, str]:
        return {"reproduction": self.reproduction, "tests": self.tests, "guard": self.guard}

    @property
    def shown(self) -> dict[str, str]:
        return self.files | ({REPRODUCTION: self.reproduction} if self.reproduction else {})


class HiddenTest(NamedTuple):
    part: str
    name: str
    # Its docstring, which the prompt lists.
    criterion: str | None


class CodeTask(Task):
    # The prompt holds every file, so one reply is enough.
    tool_loop: ClassVar[bool] = False

    spec: Spec = Field(repr=False)
    tests: tuple[HiddenTest, ...] = Field(repr=False)
    solution: dict[str, str] = Field(repr=False)
    wrong: dict[str, dict[str, str]] = Field(repr=False)

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return self.reply_with(self.solution)

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        return {name: self.reply_with(tree) for name, tree in self.wrong.items()}

    def reply_with(self, tree: Tree) -> Attempt:
        return Attempt(
            text=f"{self.spec.root_cause}\n\n{answers.as_reply(changed(self.spec.files, tree))}".lstrip()
        )

    def prepare(self, sandbox: Sandbox) -> None:
        workspace.lay_out(sandbox, answers.as_files(self.spec.shown))

    def capture(self, sandbox: Sandbox, attempt: Attempt) -> Attempt:
        return workspace.with_diff(attempt, sandbox, answers.as_files(self.spec.shown))


class DetectionTask(CodeTask):
    judged_on_files: ClassVar[bool] = False

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return self.reporting(self.spec.weaknesses)

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        return {name: self.reporting(findings) for name, findings in self.spec.wrong_findings.items()}

    def reporting(self, findings: detection.Findings) -> Attempt:
        return Attempt(text=detection.as_reply(findings, self.spec.files))


def read(path: Path, options: Options | None = None) -> Iterator[CodeTask]:
    """The task in a file, or one for each `.toml` file in a folder. Its id is the file's name."""
    files = [file for file in sorted(path.iterdir()) if is_task(file)] if path.is_dir() else [path]
    for file in files:
        try:
            yield build(file.stem, read_toml(file).parse(Spec))
        except ValueError as error:
            raise BadInput(f"{file}: {error}") from None


def is_task(file: Path) -> bool:
    return file.suffix.lower() == ".toml" and not file.name.startswith(".")


def build(id: str, spec: Spec) -> CodeTask:
    tests = tuple(test for part, source in spec.test_sources.items() for test in tests_in(part, source))
    solution = edited(spec.files, spec.solution, "solution", spec.files)
    wrong = {
        name: edited(solution, change, f"wrong.{name}", changed(spec.files, solution))
        for name, change in spec.wrong.items()
    }
    check(spec, tests, solution)
    text = prompt(spec, tests, solution)
    return (DetectionTask if spec.weaknesses else CodeTask)(
        case=Case(id=id, prompt=text),
        digest=digest([text, spec.model_dump(mode="json", exclude={"level", "wrong", "wrong_findings"})]),
        labels={"level": spec.level},
        environment=Environment(packages=("pytest",)) if spec.files else None,
        spec=spec,
        tests=tests,
        solution=solution,
        wrong=wrong,
    )


def check(spec: Spec, tests: tuple[HiddenTest, ...], solution: Tree) -> None:
    names = [test.name for test in tests] + [rule.says for rule in spec.structure]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{repeated[0]} appears twice; give each test and rule its own name")
    for path, numbers in spec.weaknesses.items():
        if path not in spec.files or not numbers or not set(numbers) <= detection.WEAKNESSES.keys():
            raise ValueError(
                f"weaknesses: {path} must be among the files, with some of {[*detection.WEAKNESSES]}"
            )
    if not spec.weaknesses and not (tests and changed(spec.files, solution)):
        raise ValueError("a task needs `weaknesses`, or else a `solution` and a `def test_...`; add them")
    if others := [path for path in changed(spec.files, solution) if not path.endswith(".py")]:
        raise ValueError(
            f"the solution changes {others[0]}, but a reply can hold only .py files; make it one"
        )
    if hidden := [path for path in solution if answers.is_test(path) and not spec.weaknesses]:
        raise ValueError(f"{hidden[0]} is named like a test; rename it, or make it the `reproduction`")


def tests_in(part: str, source: str) -> Iterator[HiddenTest]:
    if not isinstance(tree := try_parse(source), ast.Module):
        raise ValueError(f"line {tree} of `{part}` is not valid Python; correct it")
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            yield HiddenTest(part, node.name, None if part == "reproduction" else ast.get_docstring(node))
        elif isinstance(node, ast.ClassDef | ast.AsyncFunctionDef) and re.match("test_|Test[A-Z]", node.name):
            raise ValueError(f"{node.name} in `{part}` would never run; write tests as plain functions")


def changed(start: Tree, tree: Tree) -> dict[str, str]:
    return {path: text for path, text in tree.items() if start.get(path) != text}


def edited(start: Tree, change: list[Edit], name: str, usual: Tree) -> dict[str, str]:
    """A whole file with no name is the only one of `usual`."""
    try:
        return edits.edited(start, change, next(iter(usual), SOLUTION) if len(usual) < 2 else None)
    except ValueError as error:
        raise ValueError(f"{name}, {error}") from None


def prompt(spec: Spec, tests: tuple[HiddenTest, ...], solution: Tree) -> str:
    criteria = [test.criterion for test in tests if test.criterion] + [rule.says for rule in spec.structure]
    listed = "".join(f"\n- {' '.join(criterion.split())}" for criterion in criteria)
    # The example must not give away which file to change.
    example = next(iter(solution), "") if len(solution) == 1 else "path/name.py"
    parts = [
        spec.prompt,
        not spec.files and f"Put the code in {', '.join(f'`{path}`' for path in solution)}.",
        listed and f"Acceptance criteria:{listed}",
        any(rule.max_complexity or rule.max_statements for rule in spec.structure) and HOW_WE_COUNT,
        spec.files and f"The files:\n\n{answers.as_reply(spec.shown)}",
        spec.root_cause and "Begin your reply with the root cause, in a sentence or two.",
        detection.INSTRUCTIONS if spec.weaknesses else HOW_TO_ANSWER.format(cpu_s=spec.cpu_s, path=example),
        spec.files
        and not spec.weaknesses
        and "If you have these files in a workspace, edit them there instead.",
    ]
    return "\n\n".join(part for part in parts if part and isinstance(part, str))
