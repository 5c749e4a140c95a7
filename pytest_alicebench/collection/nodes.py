"""What we read from pytest's items."""

from collections.abc import Sequence
from typing import Any

import pytest

from pytest_alicebench import fixtures
from pytest_alicebench.collection.items import Item

OURS = {
    "solver": fixtures.SolverFixture(),
    "sandbox": fixtures.SandboxFixture(),
    "judge": fixtures.JudgeFixture(),
}


def item_of(node: pytest.Item) -> Item | None:
    parameter = node.callspec.params.get("case") if hasattr(node, "callspec") else None
    return parameter if isinstance(parameter, Item) else None


def foreign_fixtures(node: Any) -> dict[str, pytest.FixtureDef[Any]]:
    """The fixtures that this item uses, other than ours."""
    chosen = {name: definitions[-1] for name, definitions in node._fixtureinfo.name2fixturedefs.items()}
    return {name: found for name, found in chosen.items() if found.func.__module__ != fixtures.__name__}


def stand_in(node: Any) -> str | None:
    """What answers in place of the chosen solver, if anything does: one of `STAND_INS`."""
    if not (definitions := node._fixtureinfo.name2fixturedefs.get("solver")):
        return None if "request" in argument_names(node) else "body"
    overrides = (found for found in definitions if found.func.__module__ != fixtures.__name__)
    return "fixture" if any("solver" not in override.argnames for override in overrides) else None


def argument_names(node: Any) -> Sequence[str]:
    return tuple(node._fixtureinfo.argnames)


def our_fixtures(node: Any) -> set[str]:
    """Those that no conftest overrides, and `request`, which `case` brings in."""
    ours = {"case", "request", *OURS} - foreign_fixtures(node).keys()
    return ours.intersection(node.fixturenames)


def share_location(node: pytest.Item, sibling: pytest.Item) -> None:
    """pytest would look for the one function's source file again for each of its items."""
    path, line, name = sibling.location
    node.location = path, line, name.removesuffix(sibling.name) + node.name
