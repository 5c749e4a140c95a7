"""From bundles to the files of the site."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from pytest_alicebench.errors import BadInput
from pytest_alicebench.names import Rung
from pytest_alicebench.records import grouped
from pytest_alicebench.report import comparison, experiments
from pytest_alicebench.site import artifacts, attempts, benches, charts, exports, folder, gallery
from pytest_alicebench.site.boards import all_boards, ladders
from pytest_alicebench.site.pairs import all_pairs
from pytest_alicebench.site.rendering import TEMPLATES
from pytest_alicebench.site.runs import MARKS, Run, bench_page, grid_data
from pytest_alicebench.text import printable

NOTHING = "no bundle can be shown, so no site was built; give a run's bundle.tar.zst"
TEMPLATES.globals |= {
    "MARKS": MARKS,
    "FIGURES": exports.FIGURES,
    "RUNGS": get_args(Rung),
    "charts": charts,
    "comparison": comparison,
    "experiments": experiments,
    "breakdowns": benches.breakdowns,
    "notes": benches.notes,
}


def build(paths: Sequence[Path], out: Path, arenas: Sequence[Path], warn: Callable[[str], None]) -> list[Run]:
    """Write the site, and return the runs that it shows. `warn` hears of each bundle that is left out."""
    left_out: list[BadInput] = []

    def leave_out(error: BadInput) -> None:
        left_out.append(error)
        warn(f"left out: {error}")

    found = []
    for path in paths:
        try:
            found.append(Run(path))
        except BadInput as error:
            leave_out(error)
    if not found:
        raise BadInput(NOTHING)
    # Anyone can sign a copy of a run, and the trusted one stands for both.
    distinct = {run.id: run for run in sorted(found, key=lambda run: run.bundle.trusted)}
    # A benchmark that has become private is private in its earlier runs too.
    private = {bench for run in found if run.bundle.trusted for bench in run.private}
    runs = []
    with folder.staged(out) as site:
        for run in sorted(distinct.values(), key=lambda run: (run.finished, run.id)):
            run.private |= private
            try:
                artifacts.write(run, site)
                attempts.write(run, site)
                runs.append(run)
            except BadInput as error:
                shutil.rmtree(site / "runs" / run.id)
                leave_out(error)
        if not runs:
            raise BadInput(NOTHING)
        write_pages(site, runs, [gallery.arena(path, runs, site) for path in arenas], len(left_out))
    return runs


def write_pages(site: Path, runs: Sequence[Run], arenas: Sequence[gallery.Arena], left_out: int) -> None:
    entries = [entry for run in runs for entry in run.entries]
    boards = all_boards(entries)
    pairs, scenes = all_pairs(entries, boards), gallery.scenes(runs)
    by_bench = grouped((board for board in boards if board.level == "bench"), lambda board: board.name)
    shared = {"runs": runs, "pairs": pairs, "scenes": scenes, "benches": by_bench}

    def render(template: str, page: str | None = None, **values: object) -> None:
        text = TEMPLATES.get_template(template).render(shared | values)
        (site / (page or template)).write_text(printable(text), "utf-8")

    wide = [board for board in boards if board.level != "bench"]
    render("index.html", boards=wide, ladders=list(ladders(boards)), left_out=left_out)
    render("gallery.html", arenas=arenas)
    for template in "attempt.html", "comparisons.html", "runs.html":
        render(template)
    for name, own in by_bench.items():
        attempts.write_data(site / grid_data(name), attempts.encoded(benches.grid(name, own)))
        render("bench.html", bench_page(name), name=name, boards=own, data=grid_data(name))
    for run in runs:
        render("run.html", run.page, run=run, copy=artifacts.bundle_place(run))
    for pair in pairs.values():
        render("compare.html", pair.page, pair=pair)
    (site / "leaderboard.md").write_bytes(exports.as_markdown(boards))
    (site / "leaderboard.json").write_bytes(exports.as_json(boards))
    (site / "results.csv").write_bytes(exports.as_csv(runs))
    (site / "static").mkdir()
    for file in Path(__file__).with_name("static").iterdir():
        shutil.copyfile(file, site / "static" / file.name)
