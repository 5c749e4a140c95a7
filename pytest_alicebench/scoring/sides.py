"""The two sides of a comparison, and what sets them apart other than their solvers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_alicebench.errors import BadInput
from pytest_alicebench.plan import ALL_CASES, BenchPlan, Plan
from pytest_alicebench.provenance import Harness
from pytest_alicebench.records import Data, Result, grouped
from pytest_alicebench.text import some


@dataclass(frozen=True)
class Side:
    """One solver's part of a run. A run that is only planned has no results yet."""

    plan: Plan
    results: Sequence[Result]
    solver: str
    harness: Harness | None = None
    sandboxes: Sequence[Data] = ()

    @cached_property
    def graded(self) -> dict[str, dict[str, list[Result]]]:
        """The seeds that have a verdict, by benchmark and case."""
        own = (result for result in self.results if result.solver == self.solver and result.graded)
        by_bench = grouped(own, lambda result: result.bench)
        return {name: dict(grouped(results, lambda r: r.case)) for name, results in by_bench.items()}

    @cached_property
    def seeds(self) -> dict[str, int]:
        own = (key for key in self.plan.items if key.solver == self.solver)
        return {name: len({k.seed for k in keys}) for name, keys in grouped(own, lambda k: k.bench).items()}


def counterpart(solver: str, earlier: Plan) -> str:
    """Whom a solver is compared with: its namesake, or the only solver there was."""
    if solver in earlier.solvers:
        return solver
    if len(earlier.solvers) > 1:
        names = ", ".join(earlier.solvers)
        raise BadInput(f"the earlier run has the solvers {names}, but no {solver}; use one of their names")
    return next(iter(earlier.solvers))


def judging(plan: Plan) -> dict[str, Data]:
    """All about the judges that can move a score."""
    return {judge.name: judge.model_dump(mode="json", exclude={"price", "pace"}) for judge in plan.judges}


def mismatches(before: Side, after: Side) -> Iterator[str]:
    """Differences that can move a score by themselves. Comparing across them needs the user's word."""
    for side, which in (before, "earlier"), (after, "later"):
        if missing := sum(not result.graded for result in side.results if result.solver == side.solver):
            yield f"the {which} run is incomplete: {missing} items have no verdict"
    for name, old in before.plan.benches.items():
        if (new := after.plan.benches.get(name)) is None:
            yield f"the benchmark {name} is missing"
        elif ALL_CASES not in new.cases:  # Data that could not be had already makes the run incomplete.
            yield from (f"{name}: {difference}" for difference in bench_mismatches(old, new))
    judges = [judging(side.plan) for side in (before, after)]
    if judges[0] != judges[1]:
        was, now = (", ".join(names) or "none" for names in judges)
        yield (
            f"the judges changed from {was} to {now}"
            if was != now
            else f"the settings of the judge {now} changed"
        )
    if before.harness and after.harness and before.harness.version != after.harness.version:
        yield f"the graders changed from version {before.harness.version} to {after.harness.version}"


def bench_mismatches(old: BenchPlan, new: BenchPlan) -> Iterator[str]:
    if lost := [case for case in old.cases if case not in new.cases]:
        yield f"cases are missing ({some(lost)})"
    if changed := [
        name
        for name, case in old.cases.items()
        if (now := new.cases.get(name)) and (now.digest, now.weight) != (case.digest, case.weight)
    ]:
        yield f"the data of cases changed ({some(changed)})"
    if (old.file_sha256, old.format) != (new.file_sha256, new.format):
        yield f"{new.file}, which judges it, changed"
    if old.options != new.options:
        yield f"its options changed from {old.options} to {new.options}"


def cautions(before: Side, after: Side) -> Iterator[str]:
    """Differences that a reader should know of, but that stop no comparison."""
    for name, new in after.plan.benches.items():
        if (old := before.plan.benches.get(name)) is None:
            yield f"{name} is new, and is not compared"
            continue
        if added := [case for case in new.cases if case not in old.cases and case != ALL_CASES]:
            yield f"{name}: added cases are not compared ({some(added)})"
        elif old.data.sha256 != new.data.sha256 and old.cases == new.cases:
            yield f"{name}: its data changed, though not in the cases that ran"
        if (was := before.seeds.get(name)) != (now := after.seeds.get(name)):
            yield f"{name}: seeds changed from {was} to {now}, so its p-value is approximate"
    old_limits, new_limits = limits(before), limits(after)
    for name in sorted(before.plan.limits | after.plan.limits | old_limits | new_limits):
        configured = [side.plan.limits.get(name, "the default") for side in (before, after)]
        applied = [old_limits.get(name), new_limits.get(name)]
        first, second = applied if all(applied) else configured
        if first != second:
            yield f"the limit {name} changed from {first} to {second}, which alone can move scores"
    if before.harness and after.harness:
        for name in "cores", "workers":
            if (was := getattr(before.harness, name)) != (now := getattr(after.harness, name)):
                yield f"{name} changed from {was} to {now}, which can move times and time-outs"
        if before.harness.source_sha256 != after.harness.source_sha256:
            yield "the harness's source code differs"


def limits(side: Side) -> dict[str, str]:
    """The values that each limit had in the run's sandboxes."""
    pairs = sorted({pair for sandbox in side.sandboxes for pair in sandbox.get("limits", {}).items()})
    return {
        name: "/".join(f"{value:g}" for _, value in own)
        for name, own in grouped(pairs, lambda p: p[0]).items()
    }
