"""Attempts made earlier: a file of replies, a benchmark's own submission format, or a bundle."""

import hashlib
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_alicebench.data.submissions import Line, read_lines
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.records import Attempt, Case, Key
from pytest_alicebench.solvers import FREE, Identity, Options, Solver
from pytest_alicebench.stored import StoredRun

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial


class ReplayOptions(Options):
    # Whose attempts to take from a bundle that holds several solvers'.
    of: str | None = None


class Replay(Solver):
    def __init__(self, identity: Identity, path: Path, lines: list[Line]) -> None:
        super().__init__(identity)
        self.path, self.count = path, len(lines)
        self.lines: dict[tuple[str | None, str], dict[int, Line]] = {}
        for line in lines:
            seeds = self.lines.setdefault((line.bench, line.case), {})
            seeds[len(seeds) if line.seed is None else line.seed] = line

    def by_seed(self, bench: str, case: str) -> dict[int, Line]:
        return self.lines.get((bench, case)) or self.lines.get((None, case), {})

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        line = self.by_seed(case.bench, case.id).get(case.seed)
        if line is None:
            raise NotRun(f"no replay line for {case.id} seed {case.seed}; add one to {self.path}")
        if line.counts == "calls" and trial.task.live:
            raise NotRun(f"{case.bench} is judged on a live workspace, which no bundle holds; run the agent")
        turn = {"nothing": 0, "turns": len(case.history), "calls": len(trial.attempts)}[line.counts]
        if turn >= len(line.attempts):
            raise NotRun(f"no replay reply for turn {turn + 1} of {case.id}; add one to {self.path}")
        return line.attempts[turn]

    def seeds(self, bench: str, cases: Collection[str]) -> int | None:
        return max((seed + 1 for case in cases for seed in self.by_seed(bench, case)), default=None)

    def notes(self, planned: Collection[Key]) -> list[str]:
        used = {id(line) for key in planned if (line := self.by_seed(key.bench, key.case).get(key.seed))}
        unused = self.count - len(used)
        return [f"{unused} of {self.count} replay lines unused in {self.path.name}"] if unused else []


def stored_lines(run: StoredRun) -> dict[str, list[Line]]:
    """Each solver's attempts. Nothing is spent or generated this time."""
    unmetered = {"cost_usd": None, "usage": None, "ttft_s": None, "tokens_per_s": None}
    solvers: dict[str, list[Line]] = {}
    for trace in run.traces():
        if attempts := tuple(attempt.but(**unmetered) for attempt in trace.attempts):
            bench, case, solver, seed = trace.result.key
            solvers.setdefault(solver, []).append(Line(case, attempts, bench, seed, "calls"))
    return solvers


def bundle_lines(path: Path, of: str | None) -> list[Line]:
    solvers = stored_lines(StoredRun(path))
    if not solvers:
        raise BadInput(f"{path}: holds no attempts (a private benchmark's never leave); replay another run")
    if of is None and len(solvers) == 1:
        [of] = solvers
    if of not in solvers:
        raise BadInput(
            f"{path}: holds attempts of {', '.join(sorted(solvers))}; choose one with "
            f'kind = "replay", target = PATH and of = NAME under [tool.alicebench.solvers.earlier]'
        )
    return solvers[of]


def build(name: str, options: ReplayOptions) -> Solver:
    if not options.target:
        raise BadInput("replay needs a file; write --alice-solver=replay:PATH")
    path = Path(options.target).expanduser()
    if (path / "bundle.tar.zst").is_file():
        path /= "bundle.tar.zst"
    lines = bundle_lines(path, options.of) if path.suffix == ".zst" else list(read_lines(path))
    with path.open("rb") as file:
        version = hashlib.file_digest(file, "sha256").hexdigest()
    return Replay(options.identity(name, version=version, price=FREE, pace="local"), path, lines)
