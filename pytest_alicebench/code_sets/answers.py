"""Finds the files in an attempt: whole in a reply, or as a diff from a workspace or a reply."""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from pytest_alicebench import reply_text
from pytest_alicebench.extraction import FUNCTIONS, parse
from pytest_alicebench.repositories import patches, workspace
from pytest_alicebench.repositories.files import File
from pytest_alicebench.sandboxes import Sandbox

Tree = Mapping[str, str]
MAX_FILES = 100
PATH = r"(?<![\w/.-])(?:\./)?((?:\w[\w-]{0,60}/){0,8}\w[\w-]{0,60}\.py)\b"
HEADING = re.compile(rf"\s*#\s*(?:file(?:name)?:)?\s*{PATH}[ \t]*\n", re.IGNORECASE)


def as_files(tree: Tree) -> dict[str, File]:
    return {path: File(text.encode()) for path, text in tree.items()}


def as_reply(tree: Tree) -> str:
    return "\n\n".join(f"````python\n# file: {path}\n{text.rstrip()}\n````" for path, text in tree.items())


def is_test(path: str) -> bool:
    name = PurePosixPath(path).name
    return name.startswith("test_") or name == "conftest.py" or path.startswith("tests/")


def from_reply(reply: str, expected: Tree) -> dict[str, str]:
    """The files in a reply. `expected` is a tree like the one wanted, and says where unnamed code belongs.

    Of several blocks for one file, the last of those that define most of its names wins, and so a draft or
    an example of use does not.
    """
    wanted = {path: defined(text) for path, text in expected.items() if path.endswith(".py")}
    best: dict[str, tuple[int, str]] = {}
    for path, nearby, code in list(blocks(reply_text.spoken(reply)))[-MAX_FILES:]:
        names = defined(code)
        fits = {path: len(names & theirs) for path, theirs in wanted.items()}
        if not path:
            closest = max(fits, key=fits.__getitem__)
            # Prose may mention a file that the block after it is not.
            labelled = nearby and (fits.get(nearby) or (names and not fits[closest] and len(wanted) > 1))
            path = nearby if labelled else closest if fits[closest] else None
        if path and (fit := fits.get(path, 0)) >= best.get(path, (0, ""))[0]:
            best[path] = fit, code
    return {path: code for path, (_, code) in best.items()}


def blocks(answer: str) -> Iterator[tuple[str | None, str | None, str]]:
    """For each block, the path on its first line, the path just before it, and its code."""
    fenced = list(reply_text.blocks(answer))
    for lead, info, code in fenced:
        line = lead.rstrip().rpartition("\n")[2] + f" {info}"
        nearby, heading = re.findall(PATH, line[-300:]), HEADING.match(code)
        if not is_diff(code):
            yield (
                heading and heading[1],
                nearby[-1] if nearby else None,
                code[heading.end() if heading else 0 :],
            )
    if not fenced and not is_diff(answer):
        yield None, None, answer


def is_diff(code: str) -> bool:
    """Python may quote a diff in a string."""
    return bool(patches.HEADER.search(code)) and not parse(code)


def defined(code: str) -> set[str]:
    if tree := parse(code):
        return {part.name for part in tree.body if isinstance(part, (*FUNCTIONS, ast.ClassDef))}
    # Broken code still counts, so that the verdict names the syntax error.
    return set(re.findall(r"(?m)^(?:def|class) (\w+)", code))


def patched(sandbox: Sandbox, start: Tree, diff: str) -> dict[str, str]:
    """The starting files after the diff. Raises `patches.Rejected`."""
    workspace.lay_out(sandbox, as_files(start))
    tree = dict(start)
    changes = patches.stage(sandbox, diff)
    changes = {path: kind for path, kind in changes.items() if path.endswith(".py") or path in start}
    if len(changes) > MAX_FILES:
        raise patches.Rejected(f"it changes over {MAX_FILES} files")
    for path, kind in changes.items():
        if kind == "D":
            del tree[path]
            continue
        try:
            tree[path] = patches.staged_text(sandbox, path)
        except ValueError as error:
            raise patches.Rejected(str(error)) from None
    return tree
