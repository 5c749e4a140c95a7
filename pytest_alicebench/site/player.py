"""Wraps a generated page in templates/player.html, which decides whether it may run."""

import base64
import hashlib
from importlib.resources import files

from pytest_alicebench.pages.scene import HEIGHT, WIDTH
from pytest_alicebench.site.rendering import TEMPLATES

GUARD = files(__package__).joinpath("guard.js").read_text("utf-8")
GUARD_HASH = base64.b64encode(hashlib.sha256(GUARD.encode()).digest()).decode()
# The browser tells the wrapper of what it refuses only if a group is named. This one leads nowhere.
HEADERS = {"Connection-Allowlist": "(); report-to=player"}


def caged(page: bytes, clip: str | None) -> bytes:
    """`clip` is the name of the page's recording, in the same folder."""
    guarded = f"<!doctype html><script>{GUARD}</script><plaintext hidden>{page.decode(errors='replace')}"
    wrapper = TEMPLATES.get_template("player.html")
    return wrapper.render(page=guarded, clip=clip, guard_hash=GUARD_HASH, width=WIDTH, height=HEIGHT).encode()
