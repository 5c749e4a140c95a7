"""`report.json`. docs/report.schema.json is made from these models."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from alicebench_integrity.verify import Verified
from pytest_alicebench.bundles import read_member
from pytest_alicebench.errors import BadInput
from pytest_alicebench.plan import Plan
from pytest_alicebench.provenance import Git, Harness
from pytest_alicebench.records import Data, Record, Result, total
from pytest_alicebench.scoring.experiments import Experiment, all_experiments
from pytest_alicebench.scoring.gates import Check, Gate, pass_rates
from pytest_alicebench.scoring.scores import Score, all_scores
from pytest_alicebench.scoring.sides import Side


class Report(Record):
    format: Literal[1] = 1
    complete: bool = Field(description="Every planned item is solved or unsolved.")
    standard: bool = Field(description="No limit was changed.")
    cost_usd: float | None = Field(description="Solvers and judges together. Null when any part is unknown.")
    judge_cost_usd: float | None
    started: datetime
    finished: datetime
    notes: tuple[str, ...] = ()
    gate: Gate | None = None
    pass_rates: tuple[Check, ...] = ()
    scores: tuple[Score, ...]
    experiments: tuple[Experiment, ...] = ()
    results: tuple[Result, ...]
    plan: Plan
    harness: Harness
    git: Git | None
    sandboxes: tuple[Data, ...] = ()

    @classmethod
    def of(cls, plan: Plan, results: Sequence[Result], **circumstances: Any) -> Self:
        """Score one result per planned item. No text of a private benchmark gets in."""
        results = [r.without_text() if plan.benches[r.bench].private else r for r in results]
        return cls(
            complete=all(result.graded for result in results),
            standard=not plan.limits,
            cost_usd=total(cost for result in results for cost in (result.cost_usd, result.judge_cost_usd)),
            judge_cost_usd=total(result.judge_cost_usd for result in results),
            scores=tuple(all_scores(plan, results)),
            experiments=tuple(all_experiments(plan, results)),
            pass_rates=tuple(pass_rates(plan, results)),
            results=tuple(results),
            plan=plan,
            **circumstances,
        )

    @classmethod
    def inside(cls, bundle: Verified) -> Self:
        return cls.parse(read_member(bundle, "report.json"), bundle.path)

    @classmethod
    def parse(cls, content: bytes, source: Path) -> Self:
        try:
            return cls.model_validate_json(content)
        except ValueError:
            raise BadInput(
                f"{source}: this release cannot read its report; upgrade, or run the benchmarks again"
            ) from None

    @property
    def passed(self) -> bool:
        """The gate and every pass rate are met, and they answer for each item that is not solved."""
        return (
            all(verdict.status == "passed" for verdict in (*self.pass_rates, self.gate) if verdict)
            and self.complete
            and all(result.outcome == "solved" or self.plan.excuses(result.key) for result in self.results)
        )

    def side(self, solver: str) -> Side:
        if solver not in self.plan.solvers:
            raise BadInput(f"the run has no solver {solver!r}; choose from {', '.join(self.plan.solvers)}")
        return Side(self.plan, self.results, solver, self.harness, self.sandboxes)
