"""The generated pages, scene by scene, and the arenas in which they met."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_alicebench.errors import BadInput
from pytest_alicebench.pages.standings import FILE, Clip, Standings, rival_name
from pytest_alicebench.records import Result, grouped
from pytest_alicebench.scoring.ratings import Rating
from pytest_alicebench.site.artifacts import files
from pytest_alicebench.site.runs import Entry, Run


class Exhibit(NamedTuple):
    entry: Entry
    result: Result
    files: dict[str, str]


class Arena(NamedTuple):
    standings: Standings
    runs: Sequence[Run]
    clips: Sequence[tuple[Clip, str]]

    def rows(self) -> list[tuple[Rating, Entry | None]]:
        """Each rating and whose it is, with those that are not ranked last."""
        named: dict[str, Entry] = {}
        for number, run in enumerate(self.runs, 1):
            for entry in run.entries:
                named[rival_name(entry.solver, number, named)] = entry
        rows = [(rating, named.get(rating.solver)) for rating in self.standings.ratings]
        return sorted(rows, key=lambda row: bool(row[1] and row[1].marks))


def scenes(runs: Sequence[Run]) -> dict[tuple[str, str], list[Exhibit]]:
    """By benchmark and case, with the latest run first."""
    exhibits = [
        Exhibit(entry, result, files(run, result))
        for run in reversed(runs)
        for entry in run.entries
        for bench, results in entry.results.items()
        if run.plan.benches[bench].format == "scene" and bench not in run.private
        for result in results
    ]
    return grouped(exhibits, lambda each: (each.result.bench, each.result.case))


def arena(path: Path, runs: Sequence[Run], site: Path) -> Arena:
    """Nobody signs an arena, so it is shown only beside the bundles that it rests on."""
    file = path / FILE if path.is_dir() else path
    trusted = {run.bundle.fingerprint: run for run in runs if run.bundle.trusted}
    private = {bench for run in runs for bench in run.private}
    try:
        standings = Standings.model_validate_json(file.read_bytes())
        movies = {each.name: each for each in file.parent.glob("*.mp4") if not each.is_symlink()}
        contents = [(c, movies[c.file].read_bytes()) for c in standings.clips if c.bench not in private]
    except (OSError, ValueError, KeyError):
        raise BadInput(f"{file}: cannot read it or its clips; give a folder of `alicebench arena`") from None
    if not trusted.keys() >= set(standings.bundles):
        raise BadInput(f"{file} rests on bundles that are missing or not trusted; give those bundles too")
    (site / "arena").mkdir(exist_ok=True)
    clips = []
    for clip, content in contents:
        place = f"arena/{hashlib.sha256(content).hexdigest()}.mp4"
        (site / place).write_bytes(content)
        clips.append((clip, place))
    return Arena(standings, [trusted[each] for each in standings.bundles], clips)
