"""`arena.json`: ratings, and the matches that they rest on."""

from collections.abc import Container
from typing import Literal

from pydantic import Field

from pytest_alicebench.records import Record, Text
from pytest_alicebench.scoring.ratings import Rating
from pytest_alicebench.solvers import Identity

FILE = "arena.json"


def rival_name(solver: Identity, bundle_number: int, taken: Container[str]) -> str:
    """A solver that an earlier bundle also has is a rival to itself, under its bundle's number."""
    return f"{solver.label} #{bundle_number}" if solver.label in taken else solver.label


class Match(Record):
    bench: str
    case: str
    seed: int
    a: str
    b: str
    score: float | None = Field(description="The share that `a` won. Null if the judge gave no verdict.")
    orders: tuple[float, ...] = Field(default=(), description="That share with `a` shown first, then second.")
    reasons: tuple[Text, ...] = ()


class Clip(Record):
    bench: str
    case: str
    solvers: tuple[str, ...]
    file: str = Field(description="A side-by-side MP4 in the same folder.")


class Standings(Record):
    format: Literal[1] = 1
    complete: bool
    ratings: tuple[Rating, ...]
    flip_rate: float | None = Field(description="The share of judged matches whose two orders disagree.")
    matches: tuple[Match, ...]
    clips: tuple[Clip, ...]
    judges: tuple[Identity, ...]
    bundles: tuple[str, ...] = Field(description="The fingerprints of the bundles that were compared.")
    cost_usd: float | None
    notes: tuple[str, ...]
