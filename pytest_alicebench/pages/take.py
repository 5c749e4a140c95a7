"""One take: a page in a fresh context, stepped frame by frame, with or without its script's input."""

import base64
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, CDPSession, ConsoleMessage, Locator, Page, Route

from pytest_alicebench.pages.scene import (
    FPS,
    HEIGHT,
    WIDTH,
    Click,
    Element,
    Expect,
    Limits,
    Press,
    Scene,
    frame_at,
)
from pytest_alicebench.pages.watch import Watch

ADDRESS = "https://scene.invalid/"
STAGE = Path(__file__).with_name("stage.js")
STILL_FRAME = FPS - 1
MOST_MESSAGES = 20
NUMBER = re.compile(r"(?:(?<!\w)-)?\d[\d,]*(?:\.\d+)?")


@dataclass
class Take:
    still: bytes = b""
    # JPEG pictures by frame number. Without input, only those that an expectation looks at.
    frames: dict[int, bytes] = field(default_factory=dict)
    readings: dict[Expect, float | None] = field(default_factory=dict)
    missing: list[Element] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # The page's attempts to reach outside itself.
    blocked: list[str] = field(default_factory=list)


def note(messages: list[str], text: str) -> None:
    if len(messages) < MOST_MESSAGES and text[:300] not in messages:
        messages.append(text[:300])


def policy(limits: Limits) -> str:
    hosts = " ".join(f"https://{host}" for host in limits.allow)
    return (
        f"default-src data: blob: 'unsafe-inline' 'unsafe-eval' {ADDRESS}favicon.ico {hosts}; "
        "worker-src 'none'; frame-src 'none'; object-src 'none'; form-action 'none'; "
        "sandbox allow-scripts allow-same-origin allow-forms allow-pointer-lock"
    )


class Camera:
    def __init__(self, page: Page, session: CDPSession) -> None:
        self.page, self.session, self.take = page, session, Take()

    async def load(self, html: str, limits: Limits) -> None:
        headers = {"content-security-policy": policy(limits), "content-type": "text/html; charset=utf-8"}

        async def answer(route: Route) -> None:
            if (url := route.request.url) == ADDRESS:
                await route.fulfill(body=html, headers=headers)
            elif urlsplit(url).hostname in limits.allow:
                await route.fulfill(content_type="text/javascript" if ".js" in url else "text/css", body="")
            else:
                note(self.take.blocked, url)
                await route.abort("aborted")

        def hear(message: ConsoleMessage) -> None:
            if message.type == "error":
                outward = "Content Security Policy" in message.text or "local resource" in message.text
                note(self.take.blocked if outward else self.take.errors, message.text)

        self.page.on("console", hear)
        self.page.on("pageerror", lambda error: note(self.take.errors, f"{error.name}: {error.message}"))
        await self.page.context.route("**", answer)
        await self.page.context.add_init_script(path=STAGE)
        await self.session.send("Animation.enable")
        await self.session.send("Animation.setPlaybackRate", {"playbackRate": 0})
        await self.page.goto(ADDRESS, wait_until="commit")
        # A page that stops its own loading never fires `load`.
        await self.evaluate("__loaded")
        await self.evaluate("__advance(0)")

    async def evaluate(self, expression: str) -> Any:
        """The value of an expression in the page, or None if it throws."""
        options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        return (await self.session.send("Runtime.evaluate", options))["result"].get("value")

    async def picture(self, format: str) -> bytes:
        options = {"format": format, "quality": 88, "optimizeForSpeed": format == "jpeg"}
        return base64.b64decode((await self.session.send("Page.captureScreenshot", options))["data"])

    async def shown(self, selector: str) -> Locator | None:
        element = self.page.locator(selector).filter(visible=True).first
        return element if await element.count() else None

    async def has(self, wanted: Element) -> bool:
        element = await self.shown(wanted.selector)
        if element and wanted.text:
            return bool(wanted.text.search(await element.text_content() or ""))
        return bool(element)

    async def read(self, name: str) -> float | None:
        if name.startswith("#"):
            element = await self.shown(name)
            text = element and await element.text_content()
            found = NUMBER.search((text or "").replace("\N{MINUS SIGN}", "-"))
            return float(found[0].replace(",", "")) if found else None
        value = await self.evaluate(f"Number(sceneState()[{name!r}] ?? NaN)")
        return value if isinstance(value, int | float) and math.isfinite(value) else None

    async def act(self, scene: Scene, frame: int) -> None:
        for step in scene.script:
            if isinstance(step, Press) and step.released == frame:
                await self.page.keyboard.up(step.press)
            elif isinstance(step, Press) and frame_at(step.at) == frame:
                await self.page.keyboard.down(step.press)
            elif isinstance(step, Click) and frame_at(step.at) == frame:
                element = await self.shown(step.click)
                if box := element and await element.bounding_box():
                    await self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


async def shoot(
    browser: Browser, html: str, scene: Scene, limits: Limits, watch: Watch, *, played: bool
) -> Take:
    context = await browser.new_context(
        viewport={"width": WIDTH, "height": HEIGHT},
        locale="en-US",
        timezone_id="UTC",
        accept_downloads=False,
    )
    context.set_default_timeout(0)
    page = await context.new_page()
    page.on("crash", watch.crash)
    camera = Camera(page, await context.new_cdp_session(page))
    take = camera.take
    watch.progress()
    await camera.load(html, limits)
    last = frame_at(scene.seconds) - 1 if played else max(frame_at(step.at) for step in scene.expectations)
    for frame in range(last + 1):
        watch.progress()
        if played:
            await camera.act(scene, frame)
        await camera.evaluate(f"__advance({60 // FPS})")
        due = [step for step in scene.expectations if frame_at(step.at) == frame]
        take.readings |= {step: await camera.read(step.read) for step in due}
        if played or due:
            take.frames[frame] = await camera.picture("jpeg")
        if played and frame == STILL_FRAME:
            take.still = await camera.picture("png")
            take.missing = [element for element in scene.elements if not await camera.has(element)]
    await context.close()
    return take
