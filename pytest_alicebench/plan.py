"""What a run will do. It is journalled before anything runs, and attested afterwards."""

from pydantic import Field

from pytest_alicebench.config import Criteria
from pytest_alicebench.money.economy import Estimate
from pytest_alicebench.names import Axis, Rung
from pytest_alicebench.records import Data, Key, Record
from pytest_alicebench.solvers import Identity

# Stands for the cases of a benchmark whose data could not be had.
ALL_CASES = "*"


class CasePlan(Record):
    digest: str
    weight: float = 1
    labels: dict[str, str] = Field(default_factory=dict)
    must_pass: bool = Field(default=False, description="Unsolved, it fails the run even under a gate.")
    pass_rate: float | None = Field(default=None, description="The share of seeds that must be solved.")

    @property
    def required(self) -> bool:
        return bool(self.must_pass or self.pass_rate)


class Dataset(Record):
    source: str
    sha256: str | None = Field(
        default=None, description="Of the rows that were read, however they were stored."
    )
    version: str | None = None
    pinned: bool | None = Field(
        default=None, description="For public data: whether it is the pinned version."
    )


class BenchPlan(Record):
    name: str
    axis: Axis
    rung: Rung | None = None
    tier: str
    private: bool = False
    weight: float = 1
    format: str
    file: str
    file_sha256: str
    data: Dataset
    options: Data = Field(default_factory=dict)
    cases: dict[str, CasePlan]


class Baseline(Record):
    fingerprint: str
    signer: str
    commit: str | None


class Gates(Criteria):
    baseline: Baseline | None = None
    allow_mismatch: bool = False
    update: bool = Field(default=False, description="Golden files were recorded, not checked.")


class Shard(Record):
    index: int
    count: int
    items_sha256: str = Field(description="Of the items of all the shards together.")


class MergedShard(Record):
    fingerprint: str
    signer: str
    withheld: dict[str, str] = Field(description="The digests of its private files.")


class Plan(Record):
    benches: dict[str, BenchPlan]
    solvers: dict[str, Identity]
    judges: tuple[Identity, ...] = ()
    items: tuple[Key, ...]
    axis_weights: dict[str, float] = Field(default_factory=dict)
    limits: Data = Field(default_factory=dict, description="Changed limits, which make a run non-standard.")
    gates: Gates = Field(default_factory=Gates)
    config_sha256: str
    shard: Shard | None = None
    merged_from: tuple[MergedShard, ...] = ()

    def counted_in(self, score: str) -> set[str]:
        """The benchmarks that make up the score of this name: a benchmark's, an axis's or `overall`."""
        return {
            name
            for name, bench in self.benches.items()
            if score == name
            or (bench.weight and score == bench.axis)
            or (bench.weight and score == "overall" and self.axis_weights.get(bench.axis, 1))
        }

    def excuses(self, key: Key) -> bool:
        """Whether a gate or a pass rate decides in place of this item, if it is unsolved."""
        case = self.benches[key.bench].cases[key.case]
        return bool(case.pass_rate or (not case.must_pass and (self.gates.min_score or self.gates.baseline)))


class Proposal(Record):
    """A worker's plan, with what the controller needs to run it."""

    plan: Plan
    node_ids: tuple[str, ...]
    # Every benchmark that was found, selected or not.
    collected: frozenset[str]
    # Indices of the items whose bodies must wait for pytest to reach them.
    inline: frozenset[int]
    # Benchmarks whose solvers work in a sandbox.
    sandboxed: frozenset[str]
    # The items beside which no other attempt of a user's agent may run.
    alone: frozenset[Key] = frozenset()
    estimates: tuple[Estimate, ...]
    header: tuple[str, ...]
    notes: tuple[str, ...]
