"""Spares a process that runs benchmarks two costs that suit only ordinary tests."""

import atexit
import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from io import BufferedRandom, BufferedWriter, TextIOWrapper

import pytest

PREPARED = pytest.StashKey[bool]()


class PlainImports:
    """pytest rewrites the asserts of every module of a plugin, and so passes over their compiled files."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        ours = name.startswith(("pytest_alicebench.", "alicebench_integrity."))
        return PathFinder.find_spec(name, path) if ours else None


def leave_quickly() -> None:
    """Skip Python's last collections, but flush the files that they would, such as an agent's open log."""
    gc.unfreeze()
    for file in gc.get_objects():
        if type(file) in (TextIOWrapper, BufferedWriter, BufferedRandom):
            with suppress(OSError, ValueError):
                if file.seekable():  # A pipe could block.
                    file.flush()
    gc.freeze()


def prepare(config: pytest.Config) -> None:
    if PREPARED in config.stash:
        return
    config.stash[PREPARED] = True
    sys.meta_path.insert(0, PlainImports)
    # A run's records live to its end. Searching them again and again took a third of a large run's time.
    thresholds = gc.get_threshold()
    gc.set_threshold(20_000, 20, 100)
    atexit.register(leave_quickly)

    def restore() -> None:
        sys.meta_path.remove(PlainImports)
        gc.set_threshold(*thresholds)

    config.add_cleanup(restore)
