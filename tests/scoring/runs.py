"""Plans and results made directly, for the pure functions."""

from pytest_alicebench.plan import BenchPlan, CasePlan, Dataset, Plan
from pytest_alicebench.records import Result
from pytest_alicebench.solvers import Identity


def run_of(benches, axes=None, weights=None, solver="alice"):
    """`benches` maps each name to its cases, and a case is its seeds' scores."""
    results = [
        Result(
            bench=name,
            case=f"c{n}",
            solver=solver,
            seed=seed,
            score=score,
            outcome="solved" if score == 100 else "unsolved",
        )
        for name, cases in benches.items()
        for n, seeds in enumerate(cases)
        for seed, score in enumerate(seeds)
    ]
    plans = {
        name: BenchPlan(
            name=name,
            axis=(axes or {}).get(name, "code"),
            weight=(weights or {}).get(name, 1),
            tier="full",
            format="plain",
            file="test.py",
            file_sha256="",
            data=Dataset(source=name),
            cases={f"c{n}": CasePlan(digest=str(n)) for n in range(len(cases))},
        )
        for name, cases in benches.items()
    }
    solvers = {solver: Identity(name=solver, kind="python")}
    return Plan(benches=plans, solvers=solvers, items=[r.key for r in results], config_sha256=""), results
