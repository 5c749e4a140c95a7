"""Finds the page in a reply, and checks what can be checked without running it."""

import re
from html.parser import HTMLParser

from pytest_alicebench.extraction import fenced
from pytest_alicebench.pages.scene import Limits
from pytest_alicebench.reply_text import spoken

# How a document starts, surest first: prose and snippets mention the later ones too.
STARTS = [re.compile(rf"<(?:{tags})\b", re.IGNORECASE) for tags in ("!doctype html", "html", "head|body")]
BARE = re.compile(r"\s*(?><!--.*?-->\s*)*<(?:!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL)
MARKUP = re.compile(r"\s*<[a-z!]", re.IGNORECASE)
END = re.compile(r".*</html\s*>", re.IGNORECASE | re.DOTALL)
# Comments, namespaces and plain strings are matched only to be passed over.
CSS_ADDRESS = re.compile(
    r"""/\*.*?(?:\*/|\Z)|@namespace[^;]*|"""
    r"""(?:url\(|@import(?=\s*["']))\s*("[^"]*"?|'[^']*'?|[^)]*)|"[^"\n]*"?|'[^'\n]*'?""",
    re.IGNORECASE | re.DOTALL,
)
INLINE = re.compile(r"$|#|data:|blob:|about:", re.IGNORECASE)
# Tags, and kinds of <link>, whose `href` only points somewhere.
POINTERS = {"a", "area", "base", "alternate", "author", "canonical", "license"}
HOST = re.compile(r"(?:https:)?//([^/?#]*)")


def extract(reply: str) -> str:
    """The last whole document in the reply, fenced or not. Empty if there is none."""
    answer = reply.removeprefix("\ufeff").replace("\r\n", "\n")
    page = answer if BARE.match(answer) else among_prose(spoken(answer))
    if closed := END.match(page):
        # What follows the document is prose, unless the page goes on.
        rest = page[closed.end() :]
        page = page if MARKUP.match(rest) and "</script" in rest else closed[0]
    return page.strip()


def among_prose(answer: str) -> str:
    if blocks := [block for block in fenced(answer) if MARKUP.match(block)]:
        doctype, html, part = STARTS
        whole = [block for block in blocks if doctype.search(block) or html.search(block)]
        return (whole or [*filter(part.search, blocks)] or [max(blocks, key=len)])[-1]
    for start in filter(None, (pattern.search(answer) for pattern in STARTS)):
        return answer[start.start() :]
    return answer if MARKUP.match(answer) else ""


class Outline(HTMLParser):
    """The addresses that a page loads, and the script or style that is still open."""

    def __init__(self) -> None:
        super().__init__()
        self.addresses: list[str] = []
        self.open: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.open = tag if tag in ("script", "style") else None
        loading = ("src", "srcset", "poster", "data" if tag == "object" else "")
        points = (dict(attrs).get("rel") if tag == "link" else tag) in POINTERS
        for name, value in attrs:
            if name in loading or (name in ("href", "xlink:href") and not points):
                self.addresses.append(value or "")
            elif name == "style":
                self.addresses += CSS_ADDRESS.findall(value or "")

    def handle_endtag(self, tag: str) -> None:
        self.open = None

    def handle_data(self, data: str) -> None:
        if self.open == "style":
            self.addresses += CSS_ADDRESS.findall(data)


def objection(html: str, limits: Limits) -> str | None:
    """Why the page is refused, or None if it may be rendered."""
    if not html:
        return "the reply holds no HTML page"
    if (size := len(html.encode())) > limits.max_kb * 1024:
        return f"the page is {size / 1024:,.0f} KB, over the limit of {limits.max_kb} KB"
    outline = Outline()
    try:
        outline.feed(html)
    except AssertionError:  # How the parser refuses a malformed declaration.
        return "the page does not parse"
    if outline.open:
        return f"the page does not parse: it ends inside <{outline.open}>"
    for address in (each.strip("\"' \t\n") for each in outline.addresses):
        host = HOST.match(address)
        if not INLINE.match(address) and not (host and host[1].lower() in limits.allow):
            return f"the page is not self-contained: it loads {address[:100]}"
    return None
