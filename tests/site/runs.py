"""Signed runs for the site's tests, made in this process from a few figures."""

from datetime import UTC, datetime, timedelta

from click.testing import CliRunner
from nacl.signing import SigningKey

from alicebench_integrity import bundle
from pytest_alicebench import bundles
from pytest_alicebench.cli import main
from pytest_alicebench.plan import BenchPlan, CasePlan, Dataset, Plan
from pytest_alicebench.provenance import Harness
from pytest_alicebench.records import Attempt, Result, Trace, Verdict
from pytest_alicebench.report.model import Report
from pytest_alicebench.solvers import Identity

HARNESS = Harness(version="1", source_sha256="s", python="3", platform="p", cores=2, workers=1)
STRANGER = SigningKey(bytes(32))


def report(solved, *, cases=12, seeds=1, day=0, cost=None, kind="python", version=None, bench=None, **plan):
    """`solved` maps each solver to the number of cases that it solves, and `cost` to an attempt's cost."""
    windows = {
        f"c{n}": CasePlan(digest=f"d{n}", labels={"window": f"2024-H{1 + 2 * n // cases}"})
        for n in range(cases)
    }
    fields = {"name": "quiz", "axis": "code", "rung": "function", "tier": "full", "format": "plain"}
    fields |= {"file": "f", "file_sha256": "f", "data": Dataset(source="s", sha256="a"), "cases": windows}
    quiz = BenchPlan(**fields | (bench or {}))
    results = [
        Result(
            bench=quiz.name,
            case=case,
            solver=solver,
            seed=seed,
            outcome="solved" if n < count else "unsolved",
            score=100 * (n < count),
            reason=None if n < count else f"wrong answer to {case}",
            cost_usd=(cost or {}).get(solver),
            tokens_per_s=42,
            ttft_s=0.25,
        )
        for n, case in enumerate(quiz.cases)
        for solver, count in solved.items()
        for seed in range(seeds)
    ]
    solvers = {name: Identity(name=name, kind=kind, version=version) for name in solved}
    items = [result.key for result in results]
    plan = Plan(benches={quiz.name: quiz}, solvers=solvers, items=items, config_sha256="c", **plan)
    time = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=day)
    return Report.of(plan, results, started=time, finished=time, harness=HARNESS, git=None)


def trace(result):
    verdict = Verdict(passed=result.outcome == "solved", reason=result.reason)
    attempt = Attempt(text=f"the reply to {result.case}")
    return Trace(result=result, prompts=[f"the prompt {result.case}"], attempts=[attempt], verdicts=[verdict])


def signed(folder, report, *, key=None, trace=trace, files=None):
    """A bundle that holds every trace, even a private one, as a careless or hostile writer's might."""
    folder.mkdir()
    contents = {
        "report.json": report if isinstance(report, bytes) else report.model_dump_json().encode(),
        "traces/all.jsonl": b"".join(
            trace(result).model_dump_json().encode() + b"\n" for result in getattr(report, "results", ())
        ),
    }
    members = {}
    for n, (name, content) in enumerate((contents | (files or {})).items()):
        members[name] = folder / str(n)
        members[name].write_bytes(content)
    bundle.write(folder / "bundle.tar.zst", members, {}, key or bundles.signing_key())
    return folder / "bundle.tar.zst"


def site(out, *arguments):
    return CliRunner().invoke(main, ["site", f"--out={out}", *map(str, arguments)], catch_exceptions=False)


def everything(out):
    return b"".join(path.read_bytes() for path in sorted(out.rglob("*")) if path.is_file())
