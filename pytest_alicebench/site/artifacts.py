"""The files that the site takes from a bundle: a run's artifacts, and a copy of the bundle itself."""

import shutil
from pathlib import Path

from pytest_alicebench.records import Result
from pytest_alicebench.site import player
from pytest_alicebench.site.runs import Run

# The site chooses each file's type, by these names. Any other artifact is plain text.
SUFFIXES = {"page.html": ".html", "still.png": ".png", "clip.mp4": ".mp4"}


def bundle_place(run: Run) -> str | None:
    """The site has a copy of a bundle unless that holds something of a private benchmark."""
    withheld = set(run.bundle.withheld).union(*(shard.withheld for shard in run.plan.merged_from))
    if all(f"traces/{bench}.jsonl" in withheld for bench in run.private & run.plan.benches.keys()):
        return f"runs/{run.id}/bundle.tar.zst"
    return None


def files(run: Run, result: Result) -> dict[str, str]:
    """The place in the site of each artifact that may be shown."""
    return {
        name: f"runs/{run.id}/{run.digests[member]}{SUFFIXES.get(name, '.txt')}"
        for name, member in result.artifacts.items()
        if member in run.digests and result.bench not in run.private
    }


def write(run: Run, site: Path) -> None:
    (site / "runs" / run.id).mkdir(parents=True)
    places: dict[str, set[str]] = {}
    clips: dict[str, str] = {}
    for result in run.results:
        own = files(run, result)
        for name, place in own.items():
            places.setdefault(result.artifacts[name], set()).add(place)
        if "page.html" in own and "clip.mp4" in own:
            clips[own["page.html"]] = Path(own["clip.mp4"]).name
    for member, content in run.stored.files(places.__contains__) if places else ():
        for place in places[member]:
            is_page = place.endswith(".html")
            (site / place).write_bytes(player.caged(content, clips.get(place)) if is_page else content)
    if copy := bundle_place(run):
        shutil.copyfile(run.bundle.path, site / copy)
