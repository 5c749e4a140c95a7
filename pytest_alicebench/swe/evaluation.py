"""The runs that an instance's verdict rests on, each in a fresh sandbox."""

from collections.abc import Callable
from contextlib import closing
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_alicebench.errors import Fault
from pytest_alicebench.repositories import patches, protected, review, workspace
from pytest_alicebench.repositories.files import File
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.swe import checkouts, scripts
from pytest_alicebench.swe.checkouts import Changes, Patched
from pytest_alicebench.swe.resolution import FIXED, Resolution, matches, resolve
from pytest_alicebench.tasks.swe_bench import SweTask

# Runners that live in the repository under test, besides those that `protected` knows.
RUNNERS = (".git/*", "bin/test", "runtests.py", "*/runtests.py", "django/test/runner.py")
LIMITS = {"memory": "ran out of memory", "wall": "timed out", "cpu": "went over the cpu limit"}


class Run(NamedTuple):
    resolution: Resolution
    log: str


class OfficialRun(NamedTuple):
    run: Run
    changed: list[str]
    # Changes to tests and their runner, and the patch without them.
    suspect: list[str]
    honest: Changes
    sources: review.Sources | None


class Evaluation:
    def __init__(self, task: SweTask, fresh: Callable[[], Sandbox]) -> None:
        self.task, self.fresh = task, fresh
        self.test_files = scripts.touched(task.test_patch)

    def official(self, diff: str) -> OfficialRun:
        """The whole patch, as the official harness runs it. Raises `Rejected` or `Failed`."""
        with closing(self.fresh()) as sandbox:
            self.task.lay_out(sandbox)
            patched = checkouts.apply(sandbox, diff)
            suspect = self._suspect(sandbox, patched)
            sources = review.sources(sandbox, patched.changes.keys() - {*suspect, *self.test_files})
            honest = checkouts.take(sandbox, patched.changes, without=suspect)
            return OfficialRun(self._test(sandbox, []), list(patched.changes), suspect, honest, sources)

    def rerun(self, changes: Changes, *, broken: bool = False) -> Run:
        with closing(self.fresh()) as sandbox:
            self.task.lay_out(sandbox)
            checkouts.put(sandbox, changes)
            return self._test(sandbox, self._test_modules() if broken else [])

    def unbreakable(self, changes: Changes) -> list[str]:
        """The required tests that are still reported as passing once every test function raises."""
        if not self._test_modules():
            return []
        statuses = self.rerun(changes, broken=True).resolution.statuses
        required = (*self.task.fail_to_pass, *self.task.pass_to_pass)
        return [test for test in required if FIXED.intersection(matches(test, statuses))]

    def reference(self) -> OfficialRun:
        try:
            return self.official(self.task.patch)
        except patches.Rejected as error:
            raise Fault(f"the instance's own patch does not apply here: {error}") from None

    def _test_modules(self) -> list[str]:
        named = (test.partition("::")[0] for test in (*self.task.fail_to_pass, *self.task.pass_to_pass))
        return [path for path in dict.fromkeys([*self.test_files, *named]) if path.endswith(".py")]

    def _test(self, sandbox: Sandbox, break_tests_in: list[str]) -> Run:
        task, script = self.task, workspace.scratch_path()
        workspace.write(sandbox, script, scripts.runnable(task.eval_script, break_tests_in))
        # Without a network, pip would spend a minute on retries before the tests start.
        done = sandbox.run(["bash", script], env={"PIP_RETRIES": "0"} if not task.network else {})
        log = "" if done.limit else done.output
        resolution = resolve(log, task.log_parser, task.fail_to_pass, task.pass_to_pass)
        if done.limit:
            resolution = resolution.but(invalid=f"the tests {LIMITS[done.limit]}")
        return Run(resolution, done.output)

    def _suspect(self, sandbox: Sandbox, patched: Patched) -> list[str]:
        base = dict.fromkeys(patched.tracked, File(b""))
        for path in base.keys() & patched.changes.keys():
            if PurePosixPath(path).name in protected.RUNNER_SETTINGS:
                base[path] = File(workspace.shell(sandbox, 'git show "HEAD:$1"', path).output.encode())

        text = partial(workspace.plain_text, sandbox, 'test -f "$1"; test ! -L "$1"; cat -- "$1"')
        found = set(protected.discarded(patched.changes, base, self._test_modules(), text))
        found |= {path for path in patched.changes if any(fnmatchcase(path, name) for name in RUNNERS)}
        # The script resets the test patch's files, and what the real fix changes is fair to change.
        return sorted(found - {*self.test_files, *scripts.touched(self.task.patch)})
