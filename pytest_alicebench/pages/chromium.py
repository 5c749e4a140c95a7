"""Starts a Chromium that has no network, and ends it without a trace."""

import atexit
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from playwright.async_api import Browser, BrowserType, Error

from pytest_alicebench.pages import programs
from pytest_alicebench.sandboxes.leftovers import scratch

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


def remove_socket(profile: Path) -> None:
    """Only a second start on this profile would use it, and its folder in TMPDIR would outlive a kill."""
    with suppress(OSError):
        socket = (profile / "SingletonSocket").resolve(strict=True)
        socket.unlink()
        socket.with_name("SingletonCookie").unlink()
        socket.parent.rmdir()


class Chromium:
    browser: Browser
    sandboxed: bool

    def __init__(self) -> None:
        self.folder = scratch()
        self.process: psutil.Process | None = None
        atexit.register(self.kill)

    async def start(self, launcher: BrowserType) -> None:
        # Chromium's own sandbox refuses root, and some containers deny what it needs.
        if not hasattr(os, "geteuid") or os.geteuid():
            with suppress(Error):
                await self.launch(launcher, sandboxed=True)
                return
        await self.launch(launcher, sandboxed=False)

    async def launch(self, launcher: BrowserType, *, sandboxed: bool) -> None:
        profile = Path(self.folder.name, "sandboxed" if sandboxed else "plain")
        try:
            context = await launcher.launch_persistent_context(
                profile,
                artifacts_dir=self.folder.name,
                executable_path=programs.chromium(),
                args=[*OFFLINE, *REPEATABLE, UNUSED],
                env={name: os.environ[name] for name in INHERITED if name in os.environ},
                chromium_sandbox=sandboxed,
                handle_sigint=False,
            )
        finally:
            remove_socket(profile)
        assert context.browser
        self.browser, self.sandboxed = context.browser, sandboxed
        found = await (await self.browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
        [pid] = (each["id"] for each in found["processInfo"] if each["type"] == "browser")
        self.process = psutil.Process(pid)

    @property
    def description(self) -> dict[str, Any]:
        return {"backend": "chromium", "version": self.browser.version, "sandboxed": self.sandboxed}

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self.process, *self.process.children(recursive=True)] if self.process else []
        return []

    def kill(self) -> None:
        atexit.unregister(self.kill)
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        for _ in range(2):  # A dying process may still make one more file.
            with suppress(OSError):
                self.folder.cleanup()
