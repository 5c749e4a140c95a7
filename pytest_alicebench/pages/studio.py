"""This process's one browser. It lives on a thread of its own, and shows one page at a time."""

import asyncio
import threading
from typing import Any, NamedTuple

import psutil
from playwright.async_api import Error, Playwright, async_playwright

from pytest_alicebench.errors import Fault
from pytest_alicebench.pages import pictures, programs
from pytest_alicebench.pages.chromium import Chromium
from pytest_alicebench.pages.scene import Limits, Scene
from pytest_alicebench.pages.take import Take, shoot
from pytest_alicebench.pages.watch import Overrun, Watch

CONTROL = """<canvas id="canvas"></canvas><script>
let frames = 0, pen = canvas.getContext("2d");
(function draw() { ++frames > 3 ? pen.fillRect(50, 50, 99, 99) : requestAnimationFrame(draw) })()
</script>"""


class Footage(NamedTuple):
    played: Take
    # The same run without input, if the scene expects anything of input.
    idle: Take | None
    browser: dict[str, Any]


def first_line(error: Error) -> str:
    return error.message.partition("\n")[0]


class Studio:
    def __init__(self) -> None:
        self.turn = threading.RLock()
        self.loop: asyncio.AbstractEventLoop | None = None
        self.playwright: Playwright | None = None
        self.chromium: Chromium | None = None

    def film(self, html: str, scene: Scene, limits: Limits) -> Footage:
        """Raises `Overrun` for what the page did, and `Fault` for anything else. Any thread may call."""
        with self.turn:
            if not self.loop:
                self.loop = asyncio.new_event_loop()
                threading.Thread(target=self.loop.run_forever, name="render", daemon=True).start()
            return asyncio.run_coroutine_threadsafe(self.shoot_twice(html, scene, limits), self.loop).result()

    async def shoot_twice(self, html: str, scene: Scene, limits: Limits) -> Footage:
        """A crash may be the machine's doing, so it counts only if it repeats in a new, working browser."""
        for _ in range(2):
            chromium = self.chromium or await self.start()
            try:
                played = await self.watched(chromium, html, scene, limits, played=True)
                idle = None
                if scene.expectations:
                    idle = await self.watched(chromium, html, scene, limits, played=False)
                return Footage(played, idle, chromium.description)
            except Error as error:
                failure = first_line(error)
        if "Unknown key" in failure or "selector" in failure:
            raise Fault(f"the scene's script or elements are wrong: {failure}")
        raise Overrun(f"the page broke its tab twice: {failure}")

    async def watched(
        self, chromium: Chromium, html: str, scene: Scene, limits: Limits, *, played: bool
    ) -> Take:
        watch = Watch(chromium, limits)
        shooting = asyncio.create_task(shoot(chromium.browser, html, scene, limits, watch, played=played))
        guarding = asyncio.create_task(watch.guard())
        try:
            done, _ = await asyncio.wait([shooting, guarding], return_when=asyncio.FIRST_COMPLETED)
            if shooting not in done:
                guarding.result()
            return shooting.result()
        except BaseException:
            self.chromium = None
            chromium.kill()
            raise
        finally:
            shooting.cancel()
            guarding.cancel()
            await asyncio.gather(shooting, guarding, return_exceptions=True)

    async def start(self) -> Chromium:
        """A new browser that has been seen to paint."""
        chromium = Chromium()
        try:
            self.playwright = self.playwright or await async_playwright().start()
            await chromium.start(self.playwright.chromium)
            control = await self.watched(chromium, CONTROL, Scene(seconds=1), Limits(), played=True)
        except (Error, Overrun, psutil.Error) as error:
            chromium.kill()
            cause = first_line(error) if isinstance(error, Error) else error
            raise Fault(f"{programs.chromium()} will not start ({cause}); check that it runs here") from None
        if pictures.blank(control.still):
            chromium.kill()
            raise Fault(f"{programs.chromium()} drew the control page blank; try another build of Chromium")
        self.chromium = chromium
        return chromium


STUDIO = Studio()
