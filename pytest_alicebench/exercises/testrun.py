"""Runs an exercise's tests on a set of solution files, in a sandbox that nobody has used."""

import re
import threading
from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from pytest_alicebench.errors import NotRun
from pytest_alicebench.exercises import toolchains
from pytest_alicebench.exercises.languages import LANGUAGES
from pytest_alicebench.repositories import workspace
from pytest_alicebench.repositories.files import File
from pytest_alicebench.tasks.polyglot import Exercise

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

WALL_S = 180
OUTPUT_CHARS = 20_000
# Timings would make each second prompt unique, and Go lists passed tests only so that they can be counted.
NOISE = re.compile(r"(?m)^ {0,40}(?:=== [A-Z]+ |--- PASS: |Time: ).*\n| (?:in|after) [\d.]{1,9} ?m?s\b")
EXAMPLES: dict[str, "TestRun"] = {}
# By language. Each is made from no exercise, so it holds no solution.
CACHES: dict[str, bytes] = {}
WARMING = threading.Lock()


class TestRun(NamedTuple):
    failure: str | None
    passed: int
    output: str


def run_tests(task: Exercise, solution: Mapping[str, str], trial: "Trial") -> TestRun:
    if solution == task.example and task.digest in EXAMPLES:
        return EXAMPLES[task.digest]
    language, files = LANGUAGES[task.language], {**task.visible, **task.tests}
    if language.disabled:
        pattern = re.compile(language.disabled.encode())
        files |= {name: File(pattern.sub(b"", file.data)) for name, file in task.tests.items()}
    files |= {name: File(text.encode()) for name, text in solution.items()}
    cache = build_cache(task, language.warm_up, trial) if language.warm_up else None
    with trial.cpu, closing(trial.open(task.environment)) as sandbox:
        workspace.overlay(sandbox, files)
        if cache:
            workspace.must(sandbox, "copy the build cache", "tar -xof - -C /tmp", stdin=cache)
        done = sandbox.run(language.command, timeout=WALL_S)
    passed = sum(int(count or 1) for count in re.findall(language.passed, done.output))
    output = NOISE.sub("", done.output).replace(f"{task.environment.workdir}/", "")
    if len(output) > OUTPUT_CHARS:
        output = f"{output[: OUTPUT_CHARS // 2]}\n[...]\n{output[-OUTPUT_CHARS // 2 :]}"
    if done.limit:
        return TestRun(f"the tests went over the {done.limit} limit", passed, output)
    return TestRun(
        f"the tests failed (exit status {done.exit_code})" if done.exit_code else None, passed, output
    )


def build_cache(task: Exercise, warm_up: str, trial: "Trial") -> bytes:
    """A tar stream. It is empty if the toolchain is broken, which the example then shows."""
    with WARMING:
        if task.language not in CACHES:
            with trial.cpu, closing(trial.open(task.environment)) as sandbox:
                done = sandbox.run(f"{warm_up} && tar -cf /tmp/cache.tar -C /tmp cache", timeout=WALL_S)
                CACHES[task.language] = b"" if done.exit_code else sandbox.read("/tmp/cache.tar")
        return CACHES[task.language]


def tests_to_pass(task: Exercise, trial: "Trial") -> int:
    """How many tests the exercise's own example passes. If it fails here, no solver could be blamed."""
    run = EXAMPLES[task.digest] = run_tests(task, task.example, trial)
    if run.failure:
        remedy = LANGUAGES[task.language].remedy.format(libraries=toolchains.libraries(task.language))
        complaints = re.findall(r"(?im)^.*(?:error|not found|cannot).*", run.output) or [run.failure]
        cause = complaints[0].strip()[:100]
        raise NotRun(f"the {task.language} example fails here; {remedy} ({cause})")
    # Without a count, an early exit would pass. Go says so when an exercise has no tests.
    if not run.passed and "no test" not in run.output:
        raise NotRun(f"the {task.language} tools here report no passed test; try another version of them")
    return run.passed
