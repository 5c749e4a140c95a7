"""Task folders: an issue, a repository, hidden tests and a fix."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field, SkipValidation

from pytest_alicebench.data.rows import read_text, read_toml
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Attempt, Case, Record, digest
from pytest_alicebench.repositories import discovery, files, patches, workspace
from pytest_alicebench.repositories.edits import Edit, as_diff
from pytest_alicebench.repositories.files import Files
from pytest_alicebench.sandboxes import Environment, Sandbox
from pytest_alicebench.tasks import Task


class RepositoryTask(Task):
    environment: Environment
    base: SkipValidation[Files] = Field(repr=False)
    hidden: SkipValidation[Files] = Field(repr=False)
    fix: str = Field(repr=False)
    wrong: dict[str, str] = Field(repr=False)
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    timeout_s: float

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return Attempt(diff=self.fix)

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        return {name: Attempt(diff=diff) for name, diff in (self.wrong | {"no fix": patches.NO_FIX}).items()}

    def prepare(self, sandbox: Sandbox) -> None:
        workspace.lay_out(sandbox, self.base)

    def capture(self, sandbox: Sandbox, attempt: Attempt) -> Attempt:
        return workspace.with_diff(attempt, sandbox, self.base)


class Spec(Record):
    """A task.toml. In place of its edits, a fix may name a diff file."""

    version: Literal[1] = 1
    repository: str = "repository"
    fail_to_pass: list[str] = Field(min_length=1)
    pass_to_pass: list[str] | None = None
    fix: list[Edit] | str
    wrong: dict[str, list[Edit] | str] = Field(default_factory=dict)
    packages: tuple[str, ...] = ()
    labels: dict[str, str] = Field(default_factory=dict)
    context: str = ""
    timeout_s: float = Field(default=120, gt=0, le=600)


def read(path: Path) -> Iterator[RepositoryTask]:
    """The tasks in `path` or in `path/tasks`, each a folder named for its id."""
    parent = path / "tasks" if (path / "tasks").is_dir() else path
    if not parent.is_dir():
        raise BadInput(f"{path}: no such folder; name a folder of task folders")
    candidates = [path] if (path / "task.toml").exists() else sorted(parent.iterdir())
    folders = [f for f in candidates if any((f / name).exists() for name in ("task.toml", "issue.md"))]
    if not folders:
        raise BadInput(f"{path}: has no tasks; add a folder with a task.toml and an issue.md")
    # Tasks may share a repository.
    load = cache(files.load)
    for folder in folders:
        try:
            yield _task(folder, load)
        except OSError as error:
            raise BadInput(f"{error.filename}: {error.strerror}; the task {folder.name} needs it") from None
        except ValueError as error:
            raise BadInput(f"{folder / 'task.toml'}: {error}") from None


def _task(folder: Path, load: Callable[[Path], Files]) -> RepositoryTask:
    spec = read_toml(folder / "task.toml").parse(Spec)
    if not (issue := read_text(folder / "issue.md").strip()):
        raise BadInput(f"{folder / 'issue.md'}: is empty; describe what is to be done")
    repository = (folder / spec.repository).resolve()
    if folder.resolve().is_relative_to(repository):
        raise ValueError("the repository holds this task, so solvers would see its fix; move the task out")
    base = load(repository)
    hidden = load(folder / "hidden") if (folder / "hidden").exists() else {}

    def diff(name: str, change: list[Edit] | str) -> str:
        if isinstance(change, str):
            return read_text(folder / change, newline="")  # Line ends matter in a diff.
        try:
            return as_diff(base, change)
        except ValueError as error:
            raise ValueError(f"{name}, {error}") from None

    tree = {**base, **hidden}
    fail_to_pass = discovery.select(tree, spec.fail_to_pass)
    others = (
        discovery.all_tests(tree) if spec.pass_to_pass is None else discovery.select(tree, spec.pass_to_pass)
    )
    to_fix = set(fail_to_pass)
    pass_to_pass = [test for test in others if test not in to_fix]
    fix = diff("fix", spec.fix)
    graded_by = [files.hashes(hidden), fail_to_pass, pass_to_pass, spec.packages, spec.timeout_s]
    return RepositoryTask(
        case=Case(id=folder.resolve().name, prompt=issue),
        digest=digest([issue, files.hashes(base), fix, *graded_by, *filter(None, [spec.context])]),
        labels=spec.labels,
        context=spec.context,
        environment=Environment(packages=("pytest", *spec.packages)),
        base=base,
        hidden=hidden,
        fix=fix,
        wrong={name: diff(f"wrong.{name}", change) for name, change in spec.wrong.items()},
        fail_to_pass=tuple(fail_to_pass),
        pass_to_pass=tuple(pass_to_pass),
        timeout_s=spec.timeout_s,
    )
