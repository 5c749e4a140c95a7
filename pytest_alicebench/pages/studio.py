"""This process's one browser. It lives on a thread of its own, and shows one page at a time."""

import asyncio
import os
import threading
from contextlib import suppress
from typing import Any, NamedTuple

import psutil
from playwright.async_api import Browser, Error, Playwright, async_playwright

from pytest_alicebench.errors import Fault
from pytest_alicebench.pages import pictures, programs
from pytest_alicebench.pages.scene import Limits, Scene
from pytest_alicebench.pages.take import Take, shoot
from pytest_alicebench.pages.watch import Overrun, Watch, family

# No name or address resolves, for pages and for Chromium itself, and WebRTC gets no socket.
OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
REPEATABLE = (
    "--disable-gpu",
    "--disable-checker-imaging",
    "--disable-lcd-text",
    "--disable-partial-raster",
    "--disable-smooth-scrolling",
    "--disable-threaded-animation",
    "--font-render-hinting=none",
)
# Each window would load its address bar's pop-ups, at a quarter of a clip's cost. This list replaces
# Playwright's, so it names again those that would use the network or hold back a paint.
UNUSED = (
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch"
)
INHERITED = ("PATH", "HOME", "TMPDIR", "TEMP", "SYSTEMROOT", "LD_LIBRARY_PATH", "FONTCONFIG_FILE")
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
        self.browser: Browser | None = None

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
            browser = self.browser or await self.start()
            try:
                played = await self.watched(browser, html, scene, limits, played=True)
                idle = None
                if scene.expectations:
                    idle = await self.watched(browser, html, scene, limits, played=False)
                return Footage(played, idle, self.description)
            except Error as error:
                failure = first_line(error)
        if "Unknown key" in failure or "selector" in failure:
            raise Fault(f"the scene's script or elements are wrong: {failure}")
        raise Overrun(f"the page broke its tab twice: {failure}")

    async def watched(
        self, browser: Browser, html: str, scene: Scene, limits: Limits, *, played: bool
    ) -> Take:
        watch = Watch(self.process, limits)
        shooting = asyncio.create_task(shoot(browser, html, scene, limits, watch, played=played))
        guarding = asyncio.create_task(watch.guard())
        try:
            done, _ = await asyncio.wait([shooting, guarding], return_when=asyncio.FIRST_COMPLETED)
            if shooting not in done:
                guarding.result()
            return shooting.result()
        except BaseException:
            self.scrap()
            raise
        finally:
            shooting.cancel()
            guarding.cancel()
            await asyncio.gather(shooting, guarding, return_exceptions=True)

    def scrap(self) -> None:
        self.browser = None
        for process in family(self.process):
            with suppress(psutil.Error):
                process.kill()

    async def launch(self) -> Browser:
        self.playwright = self.playwright or await async_playwright().start()
        options: dict[str, Any] = {
            "executable_path": programs.chromium(),
            "args": [*OFFLINE, *REPEATABLE, UNUSED],
            "env": {name: os.environ[name] for name in INHERITED if name in os.environ},
            "handle_sigint": False,
        }
        browser = None
        # Chromium's own sandbox refuses root, and some containers deny what it needs.
        if not hasattr(os, "geteuid") or os.geteuid():
            with suppress(Error):
                browser = await self.playwright.chromium.launch(chromium_sandbox=True, **options)
        sandboxed = browser is not None
        browser = browser or await self.playwright.chromium.launch(**options)
        self.description = {"backend": "chromium", "version": browser.version, "sandboxed": sandboxed}
        return browser

    async def start(self) -> Browser:
        """A new browser that has been seen to paint."""
        try:
            browser = await self.launch()
            found = await (await browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
            [pid] = (each["id"] for each in found["processInfo"] if each["type"] == "browser")
            self.process = psutil.Process(pid)
            control = await self.watched(browser, CONTROL, Scene(seconds=1), Limits(), played=True)
        except (Error, Overrun, psutil.Error) as error:
            cause = first_line(error) if isinstance(error, Error) else error
            raise Fault(f"{programs.chromium()} will not start ({cause}); check that it runs here") from None
        if pictures.blank(control.still):
            self.scrap()
            raise Fault(f"{programs.chromium()} drew the control page blank; try another build of Chromium")
        self.browser = browser
        return browser


STUDIO = Studio()
