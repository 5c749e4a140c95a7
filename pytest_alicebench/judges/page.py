"""The reply is a web page. It is gated, played and filmed, and the judge models look at it."""

import hashlib
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from pytest_alicebench import cache
from pytest_alicebench.calls.chat import Image
from pytest_alicebench.judges.opinion import Opinion, Scale, ask
from pytest_alicebench.pages import gate, programs
from pytest_alicebench.records import Attempt, Verdict, grouped
from pytest_alicebench.tasks.scene import SceneTask

if TYPE_CHECKING:
    from pytest_alicebench.pages.marks import Mark
    from pytest_alicebench.run.trial import Trial

WEIGHTS = {"completeness": 30, "visual": 40, "interactivity": 30}
VISUAL_PASS = 50
RUBRIC = """\
A web page was made for the request below. The first image is a still of it. The second shows four frames \
of it over {seconds:g} seconds, in reading order, while a script used any keys and buttons that the request \
names. Grade only what you see, on these points:

{points}

Give up to 8 for the share of these points that is met, and up to 2 more for craft: composition, colour and \
detail. Words that merely name or praise a thing do not show it."""


def judge(task: SceneTask, attempt: Attempt, trial: "Trial") -> Verdict:
    programs.libraries()
    from pytest_alicebench.pages import marks, pictures, studio
    from pytest_alicebench.pages.watch import Overrun

    scene, html = task.scene, gate.extract(attempt.text)
    if html:
        trial.attach("page.html", html.encode())
    if objection := gate.objection(html, trial.options):
        return nothing(task, trial, objection, gate=False)
    try:
        # The browser comes first, so that pages waiting for it hold no core.
        with studio.STUDIO.turn, trial.cpu:
            played, idle, browser = studio.STUDIO.film(html, scene, trial.options)
    except Overrun as overrun:
        return nothing(task, trial, str(overrun), gate=True)
    with trial.cpu:  # Meanwhile the browser films the next page.
        movie = pictures.clip(list(played.frames.values()))
    trial.services.coordinator.attest(browser)
    trial.attach("still.png", played.still)
    trial.attach("clip.mp4", movie)
    if not marks.painted(played):
        return nothing(task, trial, "; ".join(["the page is blank", *played.errors[:1]]), gate=True)

    complete, lively = marks.completeness(scene, played), marks.interactivity(scene, played, idle)
    opinion = look(task, html, played.still, movie, trial) if trial.judges else None
    parts = {
        "completeness": share(complete),
        "visual": 100 * opinion.score if opinion else None,
        "interactivity": share(lively),
    }
    known = {name: part for name, part in parts.items() if part is not None}
    problems = [mark.problem for mark in complete + lively if mark.problem]
    if opinion and known["visual"] < VISUAL_PASS:
        problems.append(f"visual quality is {known['visual']:.0f}: {opinion.reason}")
    named = grouped(complete + lively, lambda mark: mark.name)
    found = {name: not any(mark.problem for mark in own) for name, own in named.items()}
    return Verdict(
        passed=not problems,
        score=fmean(known.values(), [WEIGHTS[name] for name in known]),
        reason="; ".join(problems) or None,
        checks=found | parts | {"gate": True, "painted": True, "partial": not opinion},
        details={
            "scene": scene.brief,
            "errors": played.errors,
            "blocked": played.blocked,
            "opinion": opinion,
        },
    )


def share(marks: Sequence["Mark"]) -> float:
    return 100 * fmean(not mark.problem for mark in marks)


def nothing(task: SceneTask, trial: "Trial", reason: str, *, gate: bool) -> Verdict:
    """A page that shows nothing earns nothing, not even for its clean console."""
    checks = dict.fromkeys(WEIGHTS, 0) | {"gate": gate, "painted": False, "partial": not trial.judges}
    unjudged = {} if trial.judges else {"visual": None}
    return Verdict(
        passed=False, score=0, reason=reason, checks=checks | unjudged, details={"scene": task.scene.brief}
    )


def look(task: SceneTask, html: str, still: bytes, movie: bytes, trial: "Trial") -> Opinion:
    from pytest_alicebench.pages.pictures import contact_sheet

    brief = task.scene.brief
    judges = [each.identity.model_dump(mode="json", exclude={"price"}) for each in trial.judges]
    content = [RUBRIC, judges, task.digest, hashlib.sha256(html.encode()).hexdigest()]
    if known := cache.get(Opinion, content):
        return known.but(votes=tuple(vote.but(cached=True) for vote in known.votes))
    images = [Image(data=still), Image(data=contact_sheet(movie, brief.seconds))]
    rubric = RUBRIC.format(seconds=brief.seconds, points=brief.points)
    opinion = ask(trial, rubric, {"request": brief.prompt}, Scale(0, 10), images)
    cache.put(content, opinion)
    return opinion
