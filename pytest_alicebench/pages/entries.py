"""The pages in some bundles, and which of them can meet."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from pytest_alicebench.bundles import HOW_TO_TRUST, located
from pytest_alicebench.errors import BadInput
from pytest_alicebench.pages.scene import Brief
from pytest_alicebench.pages.standings import rival_name
from pytest_alicebench.records import grouped
from pytest_alicebench.solvers import Identity
from pytest_alicebench.stored import StoredRun


class Round(NamedTuple):
    """Pages meet only if they answer the same version of a scene, with the same seed."""

    bench: str
    case: str
    digest: str
    seed: int


class Entry(NamedTuple):
    round: Round
    solver: str
    brief: Brief
    # Both are empty if the page showed nothing.
    still: bytes
    clip: bytes


class Entries:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.all: list[Entry] = []
        self.solvers: dict[str, Identity] = {}
        self.fingerprints: list[str] = []
        for path in paths:
            run = StoredRun(located(path))
            if not (run.bundle and run.bundle.trusted):
                raise BadInput(f"{path} is intact, but its signer is not trusted. {HOW_TO_TRUST}")
            if run.bundle.fingerprint not in self.fingerprints:
                self.fingerprints.append(run.bundle.fingerprint)
                self.add(run)

    def add(self, run: StoredRun) -> None:
        plan = run.report.plan
        benches = [bench for bench in plan.benches.values() if bench.format == "scene" and not bench.private]
        if not benches:
            raise BadInput(f"{run.path} holds no pages; make a bundle with `pytest benches -m ui`")
        names = {name: self.admit(identity) for name, identity in plan.solvers.items()}
        files = dict(run.files(lambda name: name.endswith((".png", ".mp4"))))
        for bench in benches:
            for trace in run.traces(bench.name):
                result = trace.result
                briefs = [each.details["scene"] for each in trace.verdicts if "scene" in each.details]
                if result.graded and briefs:
                    shown = result.artifacts if result.checks.get("painted") else {}
                    still, clip = (files.get(shown.get(name, ""), b"") for name in ("still.png", "clip.mp4"))
                    round = Round(bench.name, result.case, bench.cases[result.case].digest, result.seed)
                    self.all.append(Entry(round, names[result.solver], Brief(**briefs[-1]), still, clip))

    def admit(self, identity: Identity) -> str:
        name = rival_name(identity, len(self.fingerprints), self.solvers)
        self.solvers[name] = identity
        return name

    def rounds(self) -> dict[Round, list[Entry]]:
        ordered = sorted(self.all, key=lambda entry: (entry.round, entry.solver))
        return grouped(ordered, lambda entry: entry.round)

    def pairs(self) -> list[tuple[Entry, Entry]]:
        pairs = [pair for entries in self.rounds().values() for pair in combinations(entries, 2)]
        if not pairs:
            raise BadInput("the arena needs two solvers with a graded page for the same scene and seed")
        linked = {pairs[0][0].solver}
        for _ in self.solvers:
            linked.update(*({a.solver, b.solver} for a, b in pairs if linked & {a.solver, b.solver}))
        if apart := sorted({entry.solver for entry in self.all} - linked):
            raise BadInput(f"{', '.join(apart)} cannot be rated against the rest; run all on the same scenes")
        return pairs
