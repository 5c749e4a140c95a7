"""Scenes to be built as web pages: rows of `slug`, `prompt` and `rubric`, with what to check and press."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, ClassVar

from pydantic import Field, StringConstraints

from pytest_alicebench.data.rows import Ids, read_rows
from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.pages.scene import HEIGHT, WIDTH, Brief, Limits, Scene
from pytest_alicebench.records import Attempt, Case, Result, digest
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks import Task

Options = Limits
Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
RULES = (
    "Reply with one self-contained HTML file, in one code block. "
    f"It is shown at {WIDTH}x{HEIGHT} with no network, so use no libraries, external files, frames or "
    'workers. Give the element that holds the picture id="scene". Log no errors to the console.'
)


class Columns(Scene):
    slug: Annotated[str, Field(pattern=r"^[\w-]+$")]
    prompt: Filled
    rubric: tuple[Filled, ...] = Field(min_length=1)
    # A good page, relative to the task file.
    reference: str | None = None

    @property
    def brief(self) -> Brief:
        points = "\n".join(f"- {point}" for point in self.rubric)
        return Brief(prompt=self.prompt, points=points, seconds=self.seconds)


class SceneTask(Task):
    reply_tokens: ClassVar[int] = 16_000

    scene: Columns
    page: str | None

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        if self.page is None:
            raise NotRun(f"the scene {self.case.id} has no reference page; add one, or choose a solver")
        return Attempt(text=self.page)

    def wrong_attempts(self) -> Mapping[str, Attempt]:
        return {"blank": Attempt(text='<html><body><canvas id="scene"></canvas></body></html>')}


def read(path: Path, options: Limits) -> Iterator[SceneTask]:
    ids = Ids()
    for row in read_rows(path):
        scene = row.parse(Columns)
        try:
            page = (path.parent / scene.reference).read_text("utf-8-sig") if scene.reference else None
        except (OSError, UnicodeError) as error:
            raise BadInput(f"{row.where}: cannot read the reference page ({error}); correct it") from None
        case = Case(id=ids.claim(scene.slug, row), prompt=f"{scene.prompt}\n\n{RULES}")
        defining = [case.prompt, scene.model_dump(mode="json", exclude={"reference"})]
        yield SceneTask(case=case, scene=scene, page=page, digest=digest(defining))


def remarks(bench: object, solver: object, results: Sequence[Result]) -> Iterator[str]:
    graded = [result.checks for result in results if "completeness" in result.checks]
    if not graded:
        return
    completeness, interactivity = (
        fmean(c[part] for c in graded) for part in ("completeness", "interactivity")
    )
    parts = f"completeness {completeness:.0f}, interactivity {interactivity:.0f}, visual quality"
    if any(checks["partial"] for checks in graded):
        yield f"{parts} unjudged, so the score is partial (add --alice-judge=MODEL)"
    else:
        yield f"{parts} {fmean(checks['visual'] for checks in graded):.0f}"
