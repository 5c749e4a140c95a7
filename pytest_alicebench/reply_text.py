"""Reads a chat model's reply: what it says once its reasoning is dropped, and its fenced blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TAG = "think|thinking|reasoning"
THOUGHTS = re.compile(rf"(?:\s*<({TAG})>.*?(?:</\1>|\Z))*", re.IGNORECASE | re.DOTALL)
# A tag that is quoted, indented or added by a diff belongs to code.
UNINDENTED = re.compile(rf"(?im)^(?:[^ \t+\n]| </(?:{TAG})>).*\n?")
END = re.compile(rf"""(?i)</({TAG})>(?!["'\\)]|`[^`])""")
OPENING = re.compile(r"(?P<indent> *+)(?P<prose>[^`\n]{0,200}[:.] ?)?(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`]*)")


class Block(NamedTuple):
    # The prose since the block before.
    lead: str
    # What follows the opening fence, such as a language or a file's name.
    info: str
    code: str

    @property
    def is_diff(self) -> bool:
        return self.info in ("diff", "patch", "udiff") or self.code.startswith(("diff --git ", "--- "))


def spoken(reply: str) -> str:
    """The reply without its reasoning. Mixed line ends stay, since they matter in a diff."""
    text = reply.removeprefix("\ufeff")
    if text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
    text = THOUGHTS.sub("", text, count=1)
    said, position = [], 0
    for end in (end for line in UNINDENTED.finditer(text) for end in END.finditer(text, *line.span())):
        if start := re.compile(f"(?i)<{end[1]}>").search(text, position, end.end()):
            said.append(text[position : start.start()])
        else:  # Some servers leave out the start, and then all that came before was reasoning.
            said.clear()
        position = end.end()
    return "".join([*said, text[position:]])


def blocks(text: str) -> Iterator[Block]:
    """The Markdown code blocks, without their fences' indent. The last need not be closed."""
    lines, lead = iter(text.removesuffix("\n").split("\n")), []
    for line in lines:
        if not (opening := OPENING.fullmatch(line)):
            lead.append(line)
            continue
        block = Block("\n".join([*lead, opening["prose"] or ""]), opening["info"].strip(), "")
        inside = (line.removeprefix(opening["indent"]) for line in lines)
        yield block._replace(code="".join(f"{line}\n" for line in content(block, opening["fence"], inside)))
        lead = []


def prose(text: str) -> str:
    """The text outside the blocks. A last, empty block collects what follows the others."""
    return "\n".join(block.lead for block in blocks(f"{text}\n```")).strip()


def content(block: Block, fence: str, lines: Iterator[str]) -> Iterator[str]:
    """The lines up to the closing fence, which is not one that a diff, docstring or comment quotes."""
    for line in lines:
        if not block.code:
            if re.fullmatch(rf"{fence}\w+", line):  # Some models open a block twice.
                continue
            block = block._replace(code=f"{line}\n")
        if not line.rstrip().endswith(fence):
            yield line
        elif not (before := line.rstrip().rstrip(fence[0])):
            return
        elif block.is_diff or re.match(r" {4,}$|\t+$|\s*(?:#|//|\*)", before):
            yield line
        else:
            yield from [before] if before.strip() else []
            return
