"""Whether an answer is the expected one: exactly, as LiveCodeBench has it, or with a tolerance for floats."""

import json
import math
from decimal import Decimal
from typing import Any

TOLERANCE = 1e-6


def same_output(got: str, expected: str, *, tolerant: bool) -> bool:
    if got.strip() == expected.strip():
        return True
    ours, theirs = ([line.strip() for line in text.strip().split("\n")] for text in (got, expected))
    return len(ours) == len(theirs) and all(
        line == wanted or same_numbers(line.split(), wanted.split(), tolerant)
        for line, wanted in zip(ours, theirs, strict=True)
    )


def same_numbers(got: list[str], expected: list[str], tolerant: bool) -> bool:
    """An expected integer is always exact. Only the tolerant mode lets words stand among numbers."""
    try:
        return len(got) == len(expected) and all(
            (tolerant and word == wanted)
            or Decimal(word) == Decimal(wanted)
            or (tolerant and not wanted.lstrip("+-").isdigit() and close(float(word), float(wanted)))
            for word, wanted in zip(got, expected, strict=True)
        )
    except (ArithmeticError, ValueError):
        return False


def same_value(got: Any, expected: Any, *, tolerant: bool) -> bool:
    if tolerant and isinstance(got, list) and isinstance(expected, list):
        pairs = zip(got, expected, strict=True)
        return len(got) == len(expected) and all(same_value(*pair, tolerant=True) for pair in pairs)
    if tolerant and isinstance(got, int | float) and isinstance(expected, float):
        return close(float(Decimal(got)), expected)
    return bool(got == expected)


def close(got: float, expected: float) -> bool:
    return math.isfinite(expected) and math.isclose(got, expected, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def parse_value(text: str) -> Any:
    """JSON, with integers of any length."""
    try:
        return json.loads(text)
    except ValueError:  # Python refuses over 4,300 digits, and this way round is slow.
        return json.loads(text, parse_int=lambda digits: int(Decimal(digits)))
