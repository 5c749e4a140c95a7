"""Lint, complexity and size of Python sources. Nothing in the sources can switch a measure off."""

import ast
import json
import subprocess
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

from pytest_alicebench.errors import Fault
from pytest_alicebench.extraction import FUNCTIONS, parse
from pytest_alicebench.sandboxes.leftovers import scratch

# Likely mistakes and needless detours; no matters of layout.
RULES = "B,C4,E4,E71,E72,F,PLE,SIM"
IGNORED = "B905,E401"
BRANCHES = (ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.match_case)


class TooDeep(Fault):
    """The sources nest deeper than the linter can follow, as when a model repeats itself."""


class Measures(NamedTuple):
    # Each as "path:line CODE".
    findings: tuple[str, ...]
    # The highest cyclomatic complexity of any function, or of a module's own statements.
    complexity: int
    # Statements and expressions, so that comments and layout cost nothing.
    size: int
    # Files that are broken, too long or too deep to read, and so add nothing to complexity and size.
    unparsed: int


def measure(sources: Mapping[str, str]) -> Measures:
    """The measures of the `.py` files among these, taken together."""
    return _measure(tuple(sorted(item for item in sources.items() if item[0].endswith(".py"))))


@lru_cache(maxsize=256)
def _measure(sources: tuple[tuple[str, str], ...]) -> Measures:
    trees = [tree for _, source in sources if (tree := parse(source))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    try:
        findings = tuple(lint(sources)) if sources else ()
    except TooDeep:
        return Measures((), 0, 0, unparsed=len(sources))
    return Measures(
        findings=findings,
        complexity=max(
            (complexity(node) for node in nodes if isinstance(node, (ast.Module, *FUNCTIONS))), default=0
        ),
        size=sum(isinstance(node, ast.stmt | ast.expr) for node in nodes),
        unparsed=len(sources) - len(trees),
    )


def lint(sources: tuple[tuple[str, str], ...]) -> Iterator[str]:
    with scratch() as folder:
        # Numbered folders, because a candidate's own path could escape, or be one that ruff skips.
        for number, (path, source) in enumerate(sources):
            file = Path(folder, str(number), "__init__.py" if path.endswith("__init__.py") else "module.py")
            file.parent.mkdir()
            file.write_text(source, "utf-8", errors="replace")
        options = ["--isolated", "--ignore-noqa", "--no-cache", "--no-respect-gitignore", "--exit-zero"]
        rules = [f"--select={RULES}", f"--ignore={IGNORED}", "--target-version=py311"]
        command = [find_ruff_bin(), "check", *options, *rules, "--output-format=json", "."]
        done = subprocess.run(command, cwd=folder, env={}, capture_output=True)
    if done.returncode:
        kind = TooDeep if b"overflowed its stack" in done.stderr else Fault
        raise kind(f"ruff failed: {done.stderr.decode(errors='replace')[-300:]}")
    for finding in json.loads(done.stdout):
        path, _ = sources[int(Path(finding["filename"]).parent.name)]
        yield f"{path}:{finding['location']['row']} {finding['code']}"


def complexity(scope: ast.AST) -> int:
    """One, plus each decision made in this function or module, outside the functions that it defines."""
    count, pending = 1, list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.BoolOp):
            count += len(node.values) - 1
        elif isinstance(node, ast.comprehension):
            count += 1 + len(node.ifs)
        count += isinstance(node, BRANCHES)
        if not isinstance(node, FUNCTIONS):
            pending += ast.iter_child_nodes(node)
    return count
