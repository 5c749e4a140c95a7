"""One signed run from the bundles of its shards."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alicebench_integrity.verify import Verified
from pytest_alicebench import bundles
from pytest_alicebench.config import Criteria, Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.plan import MergedShard, Plan
from pytest_alicebench.records import digest
from pytest_alicebench.report.model import Report
from pytest_alicebench.run import finish, gating, resume, shards


def whole_plan(parts: Sequence[tuple[str, Report]]) -> Plan:
    """The plan that these named shards make up. They must cover it exactly once."""

    def common(report: Report) -> dict[str, Any]:
        return {
            "the items": report.plan.shard and report.plan.shard.but(index=1),
            "the gates": report.plan.gates,
            "the harness": report.harness.source_sha256,
            "the commit": report.git and report.git.commit,
        }

    first_name, first = parts[0]
    for name, report in parts:
        if not report.plan.shard:
            raise BadInput(f"{name} is not a shard; merge takes the runs of --alice-shard=I/N")
        differing = resume.differences(first.plan, report.plan.but(items=first.plan.items))
        differing += [part for part, value in common(report).items() if value != common(first)[part]]
        if differing:
            raise BadInput(
                f"{first_name} and {name} are not of one run: they differ in {'; '.join(differing)}"
            )
    assert first.plan.shard
    indices = Counter(report.plan.shard.index for _, report in parts if report.plan.shard)
    if twice := [str(index) for index, times in indices.items() if times > 1]:
        raise BadInput(
            f"the shards overlap: shard {', '.join(twice)} is given more than once; give each once"
        )
    items = [key for _, report in parts for key in report.plan.items]
    if shards.items_digest(items) != first.plan.shard.items_sha256:
        absent = [str(index) for index in range(1, first.plan.shard.count + 1) if index not in indices]
        raise BadInput(f"the shards leave a gap: add shard {', '.join(absent)} of {first.plan.shard.count}")
    cases = [(name, case) for name, bench in first.plan.benches.items() for case in bench.cases]
    order = {case: position for position, case in enumerate(cases)}
    return first.plan.but(items=tuple(sorted(items, key=lambda key: order[key[:2]])), shard=None)


def merge(parts: Sequence[Verified], out: Path, settings: Settings) -> Report:
    reports = [Report.inside(part) for part in parts]
    plan = whole_plan([(str(part.path), report) for part, report in zip(parts, reports, strict=True)])
    sources = (
        MergedShard(fingerprint=p.fingerprint, signer=p.signer, withheld=dict(p.withheld)) for p in parts
    )
    plan = plan.but(merged_from=tuple(sources))
    by_key = {result.key: result for report in reports for result in report.results}
    results = [by_key[key] for key in plan.items]
    notes = dict.fromkeys(
        note for report in reports for note in report.notes if not note.startswith(shards.NOTE)
    )
    report = Report.of(
        plan,
        results,
        started=min(report.started for report in reports),
        finished=max(report.finished for report in reports),
        notes=[f"Merged from {len(parts)} shards.", *notes, *finish.remarks(plan, results)],
        harness=reports[0].harness,
        git=next((report.git for report in reports if report.git and report.git.dirty), reports[0].git),
        sandboxes=list(
            {digest(sandbox): sandbox for report in reports for sandbox in report.sandboxes}.values()
        ),
    )
    if plan.gates.baseline and not settings.baseline:
        raise BadInput("the shards were gated on a baseline; give the same one with --baseline=BUNDLE")
    criteria = {name: getattr(plan.gates, name) for name in Criteria.model_fields}
    settings = settings.but(**criteria, baseline=plan.gates.baseline and settings.baseline)
    report = report.but(gate=gating.conclude(report, settings))
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise BadInput(f"{out} is not empty; give --out a new folder")
    out.mkdir(parents=True, exist_ok=True)
    for part in parts:
        for name, content in bundles.read_members(
            part, lambda name: name.startswith(("traces/", "artifacts/"))
        ):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            with (out / name).open("ab" if name.startswith("traces/") else "wb") as file:
                file.write(content)
    finish.publish(out, report)
    return report
