"""Figures and untrusted text, made fit to print."""

import re
from collections.abc import Collection

MOST_NAMED = 5
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out control characters, so that a model's text cannot drive the terminal."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.1:
        return f"${amount:.2g}" if amount >= 1e-4 else f"${amount:.6f}"
    return f"${amount:,.2f}"


def seconds(amount: float) -> str:
    if amount < 120:
        return f"{amount:.1f}s"
    return f"{amount / 60:.0f}m" if amount < 7200 else f"{amount / 3600:.1f}h"


def some(names: Collection[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(list(names)[:MOST_NAMED]) + f" and {more} more" * (more > 0)


def aligned(rows: list[list[str]]) -> list[str]:
    """Names to the left and figures to the right. Nothing is cut to fit."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in rows
    ]
