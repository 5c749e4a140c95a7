"""The gate's two ends: what must hold before anything is paid for, and the decision afterwards."""

from collections.abc import Collection
from difflib import get_close_matches

from pytest_alicebench import bundles, provenance
from pytest_alicebench.config import Criteria, Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.names import AXES, BENCHMARKS
from pytest_alicebench.plan import ALL_CASES, Baseline, Gates, Plan
from pytest_alicebench.report.model import Report
from pytest_alicebench.scoring.gates import Gate, decide
from pytest_alicebench.scoring.paired import compare
from pytest_alicebench.scoring.sides import Side, counterpart, mismatches

UNGATED = "add --alice-no-gate to run without gates"


def open_baseline(settings: Settings) -> tuple[Baseline, Report]:
    assert settings.baseline
    bundle = bundles.open_bundle(settings.baseline, settings.root, settings.baseline_key)
    report = Report.inside(bundle)
    commit = report.git.commit if report.git else None
    return Baseline(fingerprint=bundle.fingerprint, signer=bundle.signer, commit=commit), report


def prepare(plan: Plan, settings: Settings, collected: Collection[str]) -> Gates:
    """The gates to attest. Raises `BadInput` if this plan could not be fairly held to them."""
    gates = Gates(
        **settings.model_dump(include=set(Criteria.model_fields)),
        allow_mismatch="allow_mismatch" in settings.flags,
        update="update" in settings.flags,
    )
    if gates.update:
        return gates
    check_thresholds(plan, settings.min_score, collected)
    if not settings.baseline:
        return gates
    baseline, earlier = open_baseline(settings)
    harness = provenance.harness(workers=1)
    differences = dict.fromkeys(
        difference
        for solver in plan.solvers
        for difference in mismatches(
            earlier.side(counterpart(solver, earlier.plan)), Side(plan, (), solver, harness)
        )
    )
    if differences and not gates.allow_mismatch:
        raise BadInput(
            f"this run does not match the baseline {settings.baseline}: {'; '.join(differences)}. "
            "Select what the baseline ran, add --alice-allow-mismatch to compare what they share, "
            f"or {UNGATED}."
        )
    earlier_cases = {key[:2] for key in earlier.plan.items}
    if not any(key[:2] in earlier_cases or key.case == ALL_CASES for key in plan.items):
        raise BadInput(f"this run shares no case with the baseline {settings.baseline}; make a new baseline")
    return gates.but(baseline=baseline)


def check_thresholds(plan: Plan, names: Collection[str], collected: Collection[str]) -> None:
    known = sorted({"overall", *AXES, *BENCHMARKS.split(), *collected})
    for name in names:
        if name not in known:
            hint = "".join(f" (did you mean {near}?)" for near in get_close_matches(name, known, 1))
            raise BadInput(
                f"min_score names {name!r}, which is no axis and no collected benchmark{hint}; "
                f"correct it, select that benchmark, or {UNGATED}"
            )
        if not plan.counted_in(name):
            raise BadInput(f"min_score names {name}, which this run would not score; select it, or {UNGATED}")


def conclude(report: Report, settings: Settings) -> Gate | None:
    if not settings.has_gate or report.plan.shard:
        return None
    gates, comparisons = report.plan.gates, {}
    sides = [report.side(solver) for solver in report.plan.solvers]
    if gates.baseline:
        baseline, earlier = open_baseline(settings)
        if baseline != gates.baseline:
            raise BadInput(f"the baseline {settings.baseline} is not the one that the run started with")
        for side in sides:
            before = earlier.side(counterpart(side.solver, earlier.plan))
            comparisons[side.solver] = compare(before, side, gates.alpha)
    return decide(sides, report.scores, report.pass_rates, comparisons)
