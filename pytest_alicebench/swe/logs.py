"""Reads test statuses from a log.

The datasets' test ids are whatever the official parsers made of a log, so each `parse_log_*` keeps its
namesake's quirks. A later status for an id replaces an earlier one.
"""

import re
from collections.abc import Callable, Iterator

Found = Iterator[tuple[str, str]]

STATUSES = ("PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL")
NOISE = re.compile(r"\[\d+m|[\x01-\x1f]")
SKIP_COUNT = re.compile(r"SKIPPED\s+\[\d+\](\s|$)")
SUMMARY = re.compile(r"(PASSED|FAILED|ERROR|XFAIL) ([^\s\[]+(?:\[.*?\])?)(?: - .*)?")
VERBOSE_SKIP = re.compile(r"([^\s\[]+(?:\[.*?\])?) SKIPPED\b")
DJANGO_PASSES = (" ... ok", " ... OK", " ...  OK")
DJANGO_RUN_ON = "Applying sites.0002_alter_domain_unique...test_no_migrations"
DJANGO_VERSION_TEST = "--version is equivalent to version"
# Messages that Django prints between a test's name and its `ok`. So that the search stays linear, the first
# takes the rest of the log if it never ends, and the second tries only a line's first such message.
DJANGO_INTERRUPTED = (
    r"^(.*?)\s\.\.\.\sTesting against Django installed in (?s:.*?)(?: silenced\)\.\n(ok)$|\Z)",
    r"^(?>(.*?)\s\.\.\.\sInternal Server Error: /).*/\n(ok)$",
    r"^(.*?)\s\.\.\.\sSystem check identified no issues \(0 silenced\)\n(ok)$",
)


def whole_ids(log: str) -> Found:
    """For `pytest -rA -v` on a team's own repository, where there are no quirks to keep."""
    for line in log.split("\n"):
        if summary := SUMMARY.fullmatch(line):
            yield summary[2], summary[1]
        elif skip := VERBOSE_SKIP.match(line):
            yield skip[1], "SKIPPED"


def first_word(log: str) -> Found:
    """An id ends at its first space."""
    for line in log.split("\n"):
        if line.startswith(STATUSES) and not SKIP_COUNT.match(line):
            words = (line.replace(" - ", " ") if line.startswith("FAILED") else line).split()
            if len(words) > 1:
                yield words[1], words[0]


def short_paths(log: str) -> Found:
    """A parameter that is an absolute path keeps only its last part."""
    for test, status in first_word(log):
        name, _, rest = test.partition("[")
        parameter, closed, _ = rest.rpartition("]")
        if re.fullmatch(r"/(?!/)[^*]*", parameter):
            parameter = parameter[parameter.rindex("/") :]
        yield f"{name}[{parameter}]" if closed else test, status


def numbered_buttons(log: str) -> Found:
    return first_word(log.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3"))


def either_end(log: str) -> Found:
    """Colour is dropped, an id keeps its spaces, and the status may follow it."""
    for line in (NOISE.sub("", line) for line in log.split("\n")):
        words = (line.partition(" - ")[0] if line.startswith("FAILED") else line).split()
        if len(words) < 2 or SKIP_COUNT.match(line):
            continue
        if line.startswith(STATUSES):
            yield " ".join(words[1:]), words[0]
        elif line.endswith(STATUSES):
            yield " ".join(words[:-1]), words[-1]


def seaborn(log: str) -> Found:
    for line in log.split("\n"):
        if len(words := line.split()) < 2:
            continue
        if line.startswith("FAILED"):
            yield words[1], "FAILED"
        elif " PASSED " in line:
            if words[1] == "PASSED":
                yield words[0], "PASSED"
        elif line.startswith("PASSED"):
            yield words[1], "PASSED"


def django(log: str) -> Found:
    """An id is whatever stands before ` ... `, which may be a docstring."""
    latest = None
    for line in map(str.strip, log.split("\n")):
        if DJANGO_VERSION_TEST in line:
            yield DJANGO_VERSION_TEST, "PASSED"
        if " ... " in line:
            latest = line.partition(" ... ")[0]
        if line.endswith(DJANGO_PASSES):
            if line.startswith(DJANGO_RUN_ON):
                line = line.partition("...")[2]
            yield line.rpartition(" ... ")[0], "PASSED"
        if " ... skipped" in line:
            yield line.partition(" ... skipped")[0], "SKIPPED"
        for word, status in ("FAIL", "FAILED"), ("ERROR", "ERROR"):
            if line.endswith(f" ... {word}"):
                yield line.partition(f" ... {word}")[0], status
            if line.startswith(f"{word}:"):
                yield from ((name, status) for name in line.split()[1:2])
        if line.startswith("ok") and latest is not None:
            yield latest, "PASSED"
    for pattern in DJANGO_INTERRUPTED:
        yield from ((name, "PASSED") for name, ok in re.findall(pattern, log, re.MULTILINE) if ok)


def sympy(log: str) -> Found:
    """An id is a bare function name. A failure's heading, `___ file.py:name ___`, counts as one more."""
    lines = log.split("\n")
    for line in lines:
        if ".py:" in (heading := line.partition(" ")[2].rpartition(" ")[0]):
            yield heading, "FAILED"
    endings = {"ok": "PASSED", "F": "FAILED", "E": "ERROR"}
    for line in map(str.strip, lines):
        if line.startswith("test_") and (status := endings.get(line.rpartition(" ")[2])):
            yield line.split()[0], status


OFFICIAL: dict[Callable[[str], Found], str] = {
    first_word: "pytest astroid flask marshmallow pvlib pyvista sqlfluff xarray",
    short_paths: "pytest_options pydicom pylint requests",
    either_end: "pytest_v2 astropy scikit sphinx",
    numbered_buttons: "matplotlib",
    seaborn: "seaborn",
    django: "django",
    sympy: "sympy",
}
PARSERS = {f"parse_log_{name}": parser for parser, names in OFFICIAL.items() for name in names.split()}
PARSERS["pytest"] = whole_ids


def statuses(parser: str, log: str) -> dict[str, str]:
    return dict(PARSERS[parser](log))
