"""What a patch does to the code, besides passing tests: its lint, complexity and composite."""

import ast
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from pytest_alicebench.errors import Fault
from pytest_alicebench.extraction import FUNCTIONS, parse
from pytest_alicebench.records import Attempt
from pytest_alicebench.repositories import protected, workspace
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.scoring import composite, quality

MOST_FILES = 50
# Prints nothing for a file that is missing, or is a link.
BEFORE = 'if git ls-tree HEAD -- "$1" | grep -q ^100; then git cat-file blob "HEAD:$1"; fi'
AFTER = 'if [ -f "$1" ] && [ ! -L "$1" ]; then cat -- "$1"; fi'
FILE_HEADER = re.compile(r'(?m)^--- "?(?:a/)?([^\t\r\n"]++).*\n\+\+\+ "?(?:b/)?([^\t\r\n"]++).*\n(?=@@)')


class Sources(NamedTuple):
    """The Python files that a patch changed, other than tests."""

    before: dict[str, str]
    after: dict[str, str]


def sources(sandbox: Sandbox, changed: Iterable[str]) -> Sources | None:
    """Call this before any of the patch's code runs. None if there is too much to read."""
    paths = [path for path in changed if path.endswith(".py") and not protected.is_test(path, ())]
    if len(paths) > MOST_FILES:
        return None
    try:
        before, after = ({p: workspace.plain_text(sandbox, how, p) for p in paths} for how in (BEFORE, AFTER))
    except ValueError:
        return None
    return Sources(before, after)


def decisions(texts: Iterable[str]) -> int | None:
    """Summed, since a file's highest complexity would hide a change to any other function."""
    trees = [parse(text) for text in texts]
    nodes = (node for tree in trees if tree for node in ast.walk(tree))
    scopes = (node for node in nodes if isinstance(node, (ast.Module, *FUNCTIONS)))
    return sum(quality.complexity(scope) - 1 for scope in scopes) if all(trees) else None


def deltas(changed: Sources | None) -> dict[str, int]:
    if not changed or not changed.after:
        return {}
    found = {}
    # Source can be written to crash the linter, and that must not cost the attempt its verdict.
    with suppress(Fault):
        before, after = (len(list(quality.lint(tuple(texts.items())))) for texts in changed)
        found["lint_delta"] = after - before
    old, new = (decisions(texts.values()) for texts in changed)
    return found if old is None or new is None else found | {"complexity_delta": new - old}


def extent(diff: str, tests: Collection[str]) -> tuple[int, set[str]]:
    """The lines that a diff adds or removes, and the files that it creates. Tests are free."""
    _, *parts = FILE_HEADER.split(diff)
    lines, created = 0, set()
    for old, new, hunks in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if not protected.is_test(path := old if new == "/dev/null" else new, tests):
            lines += len(re.findall(r"(?m)^[+-]", hunks))
            created |= {path} if old == "/dev/null" else set()
    return lines, created


class Review(NamedTuple):
    attempt: Attempt
    diff: str
    reference: str
    tests: Collection[str]
    changed: Sources | None
    # Changes to the tests' runner and the like, which the judge would not accept.
    discarded: Collection[str]

    def checks(self, to_fix: int, fixed: int, regressions: int) -> dict[str, float]:
        found = deltas(self.changed)
        lines, created = extent(self.diff, self.tests)
        reference_lines, reference_created = extent(self.reference, self.tests)
        # A new module may have another name than the reference gave it.
        strays = max(0, len(created.difference(self.discarded)) - len(reference_created))
        discarded = sum(not protected.is_test(path, self.tests) for path in self.discarded)
        blemishes = max(0, found.get("lint_delta", 0)) + strays + discarded
        patch = composite.Patch(to_fix, fixed, regressions, lines, reference_lines, blemishes)
        parts = composite.parts(patch, self.attempt)
        shares = {"composite": composite.composite(parts), **parts}
        return {**found, **{name: round(share, 4) for name, share in shares.items()}}
