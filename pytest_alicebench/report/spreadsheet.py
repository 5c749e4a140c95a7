"""CSV in which no text from a user or a model can run as a formula."""

import csv
import io
from collections.abc import Iterable

from pytest_alicebench.text import printable

# Spreadsheets take the full-width forms too.
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def cell(value: object) -> str:
    """Numbers stay numbers. Text that could start a formula gets the apostrophe that marks it as text."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    text = printable(str(value).replace("\r\n", "\n"))
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def table(rows: Iterable[Iterable[object]]) -> bytes:
    """A whole file, with the byte-order mark by which Excel knows UTF-8."""
    out = io.StringIO()
    # Quoted throughout, so that a reader which splits on semicolons starts no cell in mid-text.
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(map(cell, row) for row in rows)
    return out.getvalue().encode("utf-8-sig", errors="backslashreplace")
