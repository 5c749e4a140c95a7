"""Finds the run to continue, and checks that its plan has not changed."""

import json
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.plan import Plan
from pytest_alicebench.run import journal


def first_plan(folder: Path) -> Plan:
    path = folder / journal.NAME
    try:
        with path.open("rb") as file:
            event = from_json(file.readline())
        if event["format"] > journal.FORMAT:
            raise BadInput(f"{path} is from a later release; upgrade pytest-alicebench")
        return Plan.model_validate(event["plan"])
    except (OSError, ValueError, KeyError, TypeError):
        raise BadInput(
            f"{path} is missing or has no readable plan; run again without --alice-resume"
        ) from None


def differences(old: Plan, new: Plan) -> list[str]:
    """What changed, apart from what only affects how a run is paid for."""

    def parts(plan: Plan) -> dict[str, Any]:
        found: dict[str, Any] = {"the items": sorted(plan.items), "the config": plan.config_sha256}
        found["the baseline"] = plan.gates.baseline
        for name, bench in plan.benches.items():
            found[f"the data of {name}"] = bench.data.sha256
            found[f"the file {bench.file}"] = bench.file_sha256
        for role, identities in ("solver", plan.solvers.values()), ("judge", plan.judges):
            for identity in identities:
                found[f"the {role} {identity.name}"] = identity.model_dump(exclude={"price", "version"})
                found[f"the version of {identity.name}"] = identity.version
        return found

    before, after = parts(old), parts(new)
    return [name for name in before | after if before.get(name) != after.get(name)]


def is_complete(folder: Path) -> bool:
    try:
        return (folder / "bundle.tar.zst").exists() and json.loads((folder / "report.json").read_bytes())[
            "complete"
        ]
    except (OSError, ValueError):
        return False


def latest(settings: Settings, plan: Plan) -> Path:
    """The newest incomplete run of these items. Whether the rest of its plan matches is checked later."""
    journals = sorted(
        settings.runs.glob(f"*/{journal.NAME}"), key=lambda path: path.stat().st_mtime, reverse=True
    )
    near = []
    for folder in (path.parent for path in journals if not is_complete(path.parent)):
        try:
            changed = differences(first_plan(folder), plan)
        except BadInput:
            continue
        if not changed:
            return folder
        if "the items" not in changed:
            near.append(folder)
    if not near:
        raise BadInput(
            f"no incomplete run in {settings.runs} has this plan; run again without --alice-resume"
        )
    return near[0]
