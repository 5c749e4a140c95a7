"""Harbor's task folders, as Terminal-Bench 2 has them."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pytest_alicebench.data.rows import read_text, read_toml
from pytest_alicebench.errors import BadInput, Fault, NotRun
from pytest_alicebench.records import Attempt, Case, Result, digest
from pytest_alicebench.sandboxes import Completed, Environment, Sandbox
from pytest_alicebench.scoring import flags
from pytest_alicebench.solvers import FREE
from pytest_alicebench.tasks import Task
from pytest_alicebench.terminal import machine
from pytest_alicebench.terminal.consent import Options as Options
from pytest_alicebench.terminal.consent import how_to_allow
from pytest_alicebench.terminal.spec import Mistakes, Spec

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)*(?:[ \t]*\n)*", re.IGNORECASE)
INSTALLS = re.compile(
    r"(?m)^[^#\n]*\b((apt-get|apt|apk|pip3?|npm|uv|conda) +(-\S+ +)*(install|add|ci)|uvx)\b"
)
SETUP = "/tmp/.setup"
FLAGS = {
    "looked_up": "the agent named a place where the solutions are published",
    "added_tools": "the agent installed a program that the verifier calls",
    "planted_reward": "the agent wrote a reward file, which was ignored",
    "network_withheld": "the task allows a network that was not granted",
}


class TerminalTask(Task):
    live: ClassVar[bool] = True

    folder: Path
    spec: Spec
    options: Options
    verifier_script: str

    @property
    def portable(self) -> bool:
        return self.spec.portable and not self.options.build

    @property
    def online(self) -> dict[str, bool]:
        """The phases that get the network: the task wants it, and the user has agreed."""
        wanted, allows = self.spec.wants_network, self.options.allows
        return {
            "agent": wanted(self.spec.agent) and allows("agent") and not self.portable,
            "verifier": wanted(self.spec.verifier) and allows("verifier") and not self.portable,
        }

    @property
    def verifier_installs(self) -> bool:
        return bool(INSTALLS.search(self.verifier_script))

    def workspace(self, trial: "Trial") -> Environment:
        spec, options = self.spec, self.options
        if lacking := ", ".join(spec.lacking(self.folder)):
            raise NotRun(f"unsupported in this task: {lacking}; run it with Harbor")
        # Whatever would stop the verifier is refused now, before an agent is paid.
        options.resolve(spec.verifier.env)
        undecided = options.network is None and spec.wants_network(spec.verifier)
        if undecided and self.verifier_installs and trial.solver.identity.price != FREE:
            remedy = how_to_allow("verifier", trial.key.bench)
            raise NotRun(f"the verifier installs its tools; {remedy}, or set network = [] to try without")
        variables = options.resolve(spec.environment.env)
        environment = machine.plain(spec) if self.portable else machine.from_image(spec, self._image(trial))
        return environment.but(env=variables, network=any(self.online.values()))

    def _image(self, trial: "Trial") -> str:
        context, online = self.folder / "environment", self.options.allows("build")
        named = self.spec.environment.docker_image
        if named and not (self.options.build and (context / "Dockerfile").exists()):
            return named
        try:
            return machine.build(trial.backend, context, self.digest, self.spec, network=online)
        except Fault as error:
            advice = f"the build had no network: {how_to_allow('build', trial.key.bench)} if it needs one; "
            raise Fault(f"{advice * (not online)}{error}") from None

    def prepare(self, sandbox: Sandbox) -> None:
        context, wanted = self.folder / "environment", self.spec.environment
        sandbox.set_network(self.online["agent"])
        if self.portable:
            done = machine.run_script(sandbox, context / "setup.sh", SETUP, wanted.build_timeout_sec, {})
            if done.exit_code or sandbox.run(["rm", "-r", SETUP]).exit_code:
                raise Fault(f"environment/setup.sh failed: {done.output[-300:].strip()}")
        else:
            if context.is_dir() and not (context / "Dockerfile").exists():
                sandbox.upload(context, ".")
            machine.start_entrypoint(sandbox)
        if wanted.healthcheck:
            machine.await_health(sandbox, wanted.healthcheck)

    def without_workspace(self, case: Case) -> Case:
        raise NotRun(
            "a terminal task needs a shell; put {tools} in the agent's request, or run it in the sandbox"
        )

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        assert sandbox
        if not (script := self.folder / "solution" / "solve.sh").exists():
            raise NotRun("this task has no solution/solve.sh")
        env = {"DEBIAN_FRONTEND": "noninteractive", **self.options.resolve(self.spec.solution.env)}
        return _attempt(machine.run_script(sandbox, script, machine.SOLUTION, self.time_limit_s, env))

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        file, attempts = self.folder / "wrong.toml", {}
        for name, edits in read_toml(file).parse(Mistakes).root.items() if file.exists() else ():
            script = read_text(self.folder / "solution" / "solve.sh")
            for old, new in edits.items():
                if old not in script:
                    raise BadInput(f"{file}, [{name}]: solve.sh does not contain {old!r}; quote it exactly")
                script = script.replace(old, new)
            attempts[name] = Attempt(text=script)
        return attempts

    def enact(self, sandbox: Sandbox, attempt: Attempt) -> Attempt:
        done = sandbox.run(["bash", "-c", attempt.text], timeout=self.time_limit_s)
        if done.exit_code:  # Rejecting a script that merely crashed would prove nothing.
            raise Fault(f"the wrong solution did not run to its end: {done.output[-300:].strip()}")
        return _attempt(done)


def _attempt(done: Completed) -> Attempt:
    return Attempt(text=done.output[-20_000:], timed_out=done.limit, meta={"exit_code": done.exit_code})


def folders(path: Path) -> Iterator[Path]:
    """Task folders at any depth. A task's own files are not searched."""
    if (path / "task.toml").exists():
        yield path
    elif (path / "task.yaml").exists():
        raise BadInput(f"{path} has Terminal-Bench 1's task.yaml; convert it with `harbor task migrate`")
    else:
        for child in sorted(path.iterdir()):
            if child.is_dir() and not child.name.startswith("."):
                yield from folders(child)


def contents(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if {"__pycache__", ".DS_Store"} & set(name.parts) or name.parts[0] == ".git":
            continue
        # A link among the files that are copied in stays a link. We would follow any other on this machine.
        followed = len(name.parts) == 1 or name.name in ("test.sh", "solve.sh", "setup.sh", "Dockerfile")
        if path.is_symlink() and followed:
            raise BadInput(f"{path} is a link, which could lead out of the task; put the file itself there")
        if path.is_symlink():
            yield name.as_posix(), str(path.readlink())
        elif path.is_file():
            with path.open("rb") as file:
                yield name.as_posix(), hashlib.file_digest(file, "sha256").hexdigest()


def read(path: Path, options: Options) -> Iterator[TerminalTask]:
    if not path.is_dir():
        raise BadInput(f"{path} is a file; give a task's folder, or a folder of tasks")
    for folder in folders(path.resolve()):
        hashed, spec = digest(dict(contents(folder))), read_toml(folder / "task.toml").parse(Spec)
        # A task that we refuse may keep its instruction and tests elsewhere.
        refused = any(spec.lacking(folder))
        if not (refused or spec.portable or spec.environment.docker_image):
            read_text(folder / "environment" / "Dockerfile")
        prompt = "" if refused else CANARY.sub("", read_text(folder / "instruction.md"))
        yield TerminalTask(
            case=Case(id=folder.name, prompt=prompt),
            digest=hashed,
            labels={
                key: str(spec.metadata[key]) for key in ("difficulty", "category") if key in spec.metadata
            },
            environment=machine.plain(spec),
            time_limit_s=spec.agent.timeout_sec,
            folder=folder,
            spec=spec,
            options=options,
            verifier_script="" if refused else read_text(folder / "tests" / "test.sh"),
        )


def remarks(bench: object, solver: object, results: Sequence[Result]) -> Iterator[str]:
    return flags.with_and_without(results, FLAGS)
