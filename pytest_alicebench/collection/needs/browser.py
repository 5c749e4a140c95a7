"""Chromium, ffmpeg and the `visual` extra, for rendering pages."""

from pytest_alicebench.config import Settings
from pytest_alicebench.pages import programs


def check(settings: Settings) -> None:
    programs.libraries()
    programs.chromium()
    programs.ffmpeg()
