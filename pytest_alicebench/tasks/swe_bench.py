"""SWE-bench rows: an issue, and either an official image or a local git repository."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from pytest_alicebench.data.rows import Ids, Row, read_rows
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Attempt, Case, Record, Trace, digest
from pytest_alicebench.repositories import patches, workspace
from pytest_alicebench.sandboxes import Environment, Limits, Sandbox
from pytest_alicebench.swe import checkouts, logs, scripts
from pytest_alicebench.swe.resolution import END, START
from pytest_alicebench.tasks import Task

# The official time-out. The official container has no other limit, so these are wide.
LIMITS = Limits(wall_s=1800, cpu_s=30 * 1800, memory_mb=8192, processes=2048, disk_mb=4096)
# Such a field may be JSON inside a string, as in the official files and in any CSV.
Decoded = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


class Options(Record):
    """Grants, which come from the user and never from a row."""

    # For the judge's sandbox. A solver's never has a network.
    network: bool = False
    mounts: dict[str, Path] = Field(default_factory=dict)


class Setting(Record):
    """The environment of a local repository."""

    packages: tuple[str, ...] | None = None
    env: dict[str, str] = Field(default_factory=dict)
    setup: str = ""


class Extended(Record):
    """Further tests. Each field takes the place of the row's own, for a second run."""

    FAIL_TO_PASS: Annotated[tuple[str, ...], Decoded] = Field(min_length=1)
    PASS_TO_PASS: Annotated[tuple[str, ...], Decoded] = ()
    test_patch: str
    eval_script: str | None = None


class Columns(BaseModel):
    instance_id: str = Field(min_length=1)
    problem_statement: str = Field(min_length=1)
    base_commit: str = Field(pattern=r"^\w")
    patch: str = Field(min_length=1)
    test_patch: str = ""
    FAIL_TO_PASS: Annotated[tuple[str, ...], Decoded] = Field(min_length=1)
    PASS_TO_PASS: Annotated[tuple[str, ...], Decoded] = ()
    repo: str = ""
    difficulty: str = ""
    image: str | None = None
    eval_script: str | None = None
    eval_type: Literal["pass_and_fail"] = "pass_and_fail"
    log_parser: str = "pytest"
    repository: str | None = None
    environment: Annotated[Setting, Decoded] = Setting()
    test_command: str | None = None
    extended: Annotated[Extended | None, Decoded] = Field(default=None, exclude=True)


class SweTask(Task):
    environment: Environment
    # On the host. Without one, the image holds the checkout.
    repository: Path | None
    base_commit: str
    patch: str = Field(repr=False)
    test_patch: str = Field(repr=False)
    eval_script: str = Field(repr=False)
    log_parser: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...] = Field(repr=False)
    network: bool
    # The same instance with further tests.
    extended: "SweTask | None" = Field(default=None, repr=False)

    @property
    def test_set(self) -> str:
        """The hash of what a patch is tested with."""
        return digest([self.test_patch, self.eval_script, self.fail_to_pass, self.pass_to_pass])

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        return Attempt(diff=self.patch)

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        return {"no fix": Attempt(diff=patches.NO_FIX)}

    def lay_out(self, sandbox: Sandbox) -> None:
        if self.repository:
            checkouts.check_out(sandbox, self.repository, self.base_commit)

    def prepare(self, sandbox: Sandbox) -> None:
        self.lay_out(sandbox)
        checkouts.forget_the_future(sandbox, self.base_commit)
        workspace.remember(sandbox)

    def capture(self, sandbox: Sandbox, attempt: Attempt) -> Attempt:
        return workspace.with_diff(attempt, sandbox, None)


def read(path: Path, options: Options) -> Iterator[SweTask]:
    ids = Ids()
    for whole in read_rows(path):
        # A table that mixes both kinds of row leaves cells empty.
        row = Row({name: value for name, value in whole.data.items() if value not in (None, "")}, whole.where)
        columns = row.parse(Columns)
        ids.claim(columns.instance_id, row)
        try:
            task = _task(columns, path.parent, options)
            if more := columns.extended:
                if columns.eval_script and not more.eval_script:
                    raise BadInput("the row's eval_script runs only its own tests; give `extended` one too")
                further = _task(columns.model_copy(update=dict(more)), path.parent, options)
                task = task.but(extended=further, digest=digest([task.digest, further.digest]))
            yield task
        except BadInput as error:
            raise BadInput(f"{row.where}: {error}") from None


def _task(columns: Columns, folder: Path, options: Options) -> SweTask:
    if columns.log_parser not in logs.PARSERS:
        raise BadInput(f"unknown log_parser {columns.log_parser!r}; choose from {', '.join(logs.PARSERS)}")
    repository, commit, setting = None, columns.base_commit, columns.environment
    if columns.repository:
        repository = (folder / Path(columns.repository).expanduser()).resolve()
        try:
            commit = (
                checkouts.git(repository, "rev-parse", "--verify", f"{commit}^{{commit}}").decode().strip()
            )
        except BadInput as error:
            raise BadInput(f"no commit {commit} in {error}; check `repository` and `base_commit`") from None
    elif not columns.image:
        raise BadInput(
            "names neither an `image` nor a local `repository`; files from before SWE-bench 5 lack the "
            "image and the evaluation script, so get the current one"
        )
    script = columns.eval_script or scripts.compose(columns.test_patch, setting.setup, _command(columns))
    if any(f": '{marker}'" not in script for marker in (START, END)):
        raise BadInput(f"eval_script lacks its markers; put the tests between : '{START}' and : '{END}'")
    default_packages = () if columns.image else ("pytest",)
    labels = {"repo": columns.repo, "difficulty": columns.difficulty}
    return SweTask(
        case=Case(
            id=columns.instance_id,
            prompt=columns.problem_statement,
            meta={"repo": columns.repo, "base_commit": commit},
        ),
        digest=digest([commit, columns.model_dump(exclude={"repository", "base_commit", "difficulty"})]),
        labels={name: value for name, value in labels.items() if value},
        environment=Environment(
            workdir="/testbed",
            limits=LIMITS,
            image=columns.image,
            writable_root=bool(columns.image),
            packages=default_packages if setting.packages is None else setting.packages,
            env=setting.env,
            mounts=options.mounts,
        ),
        repository=repository,
        base_commit=commit,
        eval_script=script,
        fail_to_pass=columns.FAIL_TO_PASS,
        pass_to_pass=columns.PASS_TO_PASS,
        network=options.network,
        **columns.model_dump(include={"patch", "test_patch", "log_parser"}),
    )


def _command(columns: Columns) -> str:
    named = (test.partition("::")[0] for test in (*columns.FAIL_TO_PASS, *columns.PASS_TO_PASS))
    files = dict.fromkeys(path for path in named if path.endswith(".py"))
    return columns.test_command or shlex.join(["python", "-m", "pytest", "-rA", "-v", "--color=no", *files])


def export(traces: Iterable[Trace]) -> str:
    """Official predictions, which have room for one patch an instance: its first seed's."""
    predictions: dict[str, dict[str, str]] = {}
    for trace in sorted(traces, key=lambda trace: (trace.result.case, trace.result.seed)):
        if trace.attempts and (id := trace.result.case) not in predictions:
            patch = patches.of(trace.attempts[-1])
            predictions[id] = {
                "instance_id": id,
                "model_name_or_path": trace.result.solver,
                "model_patch": patch,
            }
    return "".join(json.dumps(prediction) + "\n" for prediction in predictions.values())
