"""Finds a task's tests by reading them, so that the list cannot depend on the code being judged."""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from pytest_alicebench.repositories.files import Files


def is_test_module(path: str) -> bool:
    return any(map(PurePosixPath(path).match, ("test_*.py", "*_test.py")))


def all_tests(files: Files) -> list[str]:
    return select(files, filter(is_test_module, files), allow_empty=True)


def select(files: Files, selectors: Iterable[str], *, allow_empty: bool = False) -> list[str]:
    """Test ids, with files and classes spelled out. Raises ValueError for one that names nothing."""
    chosen: list[str] = []
    for selector in selectors:
        path, _, inside = selector.partition("::")
        if path not in files:
            raise ValueError(f"{path} is in neither the repository nor hidden/; correct the path")
        try:
            defined = _defined(path, files[path].data)
        except SyntaxError as error:
            raise ValueError(f"{path}, line {error.lineno}: {error.msg}; fix the test") from None
        found = [test for test in defined if f"{test}::".startswith(f"{selector}::")]
        # One variant of a parametrised test, or an inherited test, is not written in the file.
        if not found and ("[" in inside or "::" in inside):
            found = [selector]
        if not found and not allow_empty:
            raise ValueError(f"{selector} names no test; correct it")
        chosen += found
    return list(dict.fromkeys(chosen))


@lru_cache(maxsize=4096)
def _defined(path: str, source: bytes) -> tuple[str, ...]:
    """Cached, because many selectors and many tasks name one file."""
    return tuple(_tests(ast.parse(source).body, path))


def _tests(body: list[ast.stmt], parent: str) -> Iterator[str]:
    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name.startswith("test"):
                if not any("fixture" in ast.unparse(mark).partition("(")[0] for mark in node.decorator_list):
                    yield f"{parent}::{node.name}"
            case ast.ClassDef():
                if node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases):
                    yield from _tests(node.body, f"{parent}::{node.name}")
