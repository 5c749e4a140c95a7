"""The end of a run: traces, report, summary and the signed bundle."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_json

from alicebench_integrity import bundle
from pytest_alicebench import bundles, provenance
from pytest_alicebench.collection.benchmark import reader
from pytest_alicebench.plan import Plan
from pytest_alicebench.records import Result, Trace, grouped
from pytest_alicebench.report import markdown
from pytest_alicebench.report.model import Report
from pytest_alicebench.run import gating
from pytest_alicebench.run.coordinator import Coordinator
from pytest_alicebench.run.folder import RunFolder
from pytest_alicebench.text import dollars


def finish(coordinator: Coordinator) -> Report:
    coordinator.stop("the run ended")
    folder, plan = coordinator.folder, coordinator.folder.plan
    with coordinator.changed:
        results = [folder.results.get(key) or coordinator.unfinished(key) for key in plan.items]
        (folder.path / "traces").mkdir(exist_ok=True)
        for bench, group in grouped(results, lambda result: result.bench).items():
            with (folder.path / "traces" / f"{bench}.jsonl").open("wb") as file:
                for result in group:
                    if place := folder.trace_places.get(result.key):
                        trace = folder.journal.event_at(place)["trace"]
                    else:
                        trace = Trace(result=result, attempts=folder.attempts(result.key))
                    file.write(to_json(trace) + b"\n")
    report = Report.of(
        plan,
        results,
        started=folder.started,
        finished=datetime.now(UTC),
        notes=[*(coordinator.proposal.notes if coordinator.proposal else ()), *notes(folder, results)],
        harness=provenance.harness(coordinator.workers),
        git=folder.git,
        sandboxes=[folder.sandboxes[name] for name in sorted(folder.sandboxes)],
    )
    report = report.but(gate=gating.conclude(report, coordinator.settings))
    publish(folder.path, report)
    return report


def notes(folder: RunFolder, results: Sequence[Result]) -> Iterator[str]:
    yield from folder.notes
    if lost := [charge for charge in folder.all_charges() if not charge.settled and charge.ceiling]:
        most = dollars(sum(charge.counted for charge in lost))
        yield f"{len(lost)} calls never reported their usage. The cost counts them at their ceiling, {most}."
    if not folder.plan.shard:
        yield from remarks(folder.plan, results)


def remarks(plan: Plan, results: Sequence[Result]) -> Iterator[str]:
    """What each benchmark's reader has to say of its results."""
    for (name, solver), own in grouped(results, lambda result: (result.bench, result.solver)).items():
        bench = plan.benches[name]
        if bench.data.sha256 and (remark := getattr(reader(bench.format), "remarks", None)):
            whose = f" ({solver})" if len(plan.solvers) > 1 else ""
            yield from (f"{name}{whose}: {line}" for line in remark(bench, plan.solvers[solver], own))


def publish(folder: Path, report: Report) -> None:
    """Write the report and its summary, and sign them with the traces and artifacts in the folder."""
    (folder / "report.json").write_text(report.model_dump_json(indent=1), "utf-8")
    (folder / "summary.md").write_text(markdown.summary(report), "utf-8")
    names: dict[bool, set[str]] = {False: {"report.json", "summary.md"}, True: set()}
    for result in report.results:
        private = report.plan.benches[result.bench].private
        names[private] |= {f"traces/{result.bench}.jsonl", *result.artifacts.values()}

    if report.plan.merged_from:  # Private files stayed with the shards, and the plan has their digests.
        names[True].clear()

    def files(private: bool) -> Mapping[str, Path]:
        return {name: folder / name for name in sorted(names[private])}

    findings = {"scores", "experiments", "results", "notes", "gate", "pass_rates"}
    predicate = report.model_dump(mode="json", exclude=findings)
    with bundles.as_bad_input():
        bundle.write(folder / "bundle.tar.zst", files(False), predicate, bundles.signing_key(), files(True))
