"""Finds a diff in a reply, and applies it whole or not at all."""

import re
from collections.abc import Iterable

from pytest_alicebench.records import Attempt
from pytest_alicebench.reply_text import blocks, spoken
from pytest_alicebench.repositories import workspace
from pytest_alicebench.sandboxes import Sandbox

HEADER = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
HUNK_END = re.compile(r"^([ +\\-].*\n)\n*(?:(?=diff |@@ )|(?=(--- ).*\n\+\+\+ .*\n@@ ))", re.MULTILINE)
# No diff at all is unsolved whatever the tests say, so only this can show that they pass without a fix.
NO_FIX = "--- /dev/null\n+++ b/no-fix.txt\n@@ -0,0 +1 @@\n+This changes no code.\n"


class Rejected(Exception):
    """The diff does not apply. Nothing has changed."""


def of(attempt: Attempt) -> str:
    """The diff that was handed in or captured, or else the one in the reply."""
    return attempt.diff if attempt.diff and attempt.diff.strip() else from_reply(attempt.text)


def from_reply(reply: str) -> str:
    """The diffs in a reply's fenced blocks, joined, or else its bare diff. Empty if it has none."""
    fenced = list(blocks(text := spoken(reply)))
    if fenced and HEADER.search(fenced[0].lead):  # These fences are part of a bare diff.
        return _diff_in(text)
    return "".join(dict.fromkeys(_diff_in(block.code) for block in fenced)) or _diff_in(text)


def _diff_in(text: str) -> str:
    start = HEADER.search(text)
    return text[start.start() :].removesuffix("\n") + "\n" if start else ""


def stage(sandbox: Sandbox, diff: str) -> dict[str, str]:
    """Apply the diff to git's index alone, and return each changed path with A, M, D or T.

    Models miscount hunks, so a second try recounts them. Context always has to match, and nothing is
    ever reversed. Git writes the index only once every hunk fits, so each try starts clean.
    """
    diff = diff.removesuffix("\n") + "\n"
    prefixed = re.search(r'(?m)^(?:diff --git|---|\+\+\+) "?[ab]/', diff)
    script = 'git apply --cached --whitespace=nowarn "$@"'
    complaints = []
    for text, options in (diff, ()), (_separated(diff), ("--recount", "--unidiff-zero")):
        done = workspace.shell(sandbox, script, "-p1" if prefixed else "-p0", *options, stdin=text)
        if not done.exit_code:
            return _staged(sandbox)
        complaints.append(workspace.complaint(done))
    raise Rejected(complaints[-1] if "corrupt patch" in complaints[0] else complaints[0])


def _separated(diff: str) -> str:
    """Mark where each hunk ends, which a recount cannot tell from a blank line or a `---` header."""
    return HUNK_END.sub(lambda end: end[1] + ("diff -u\n" if end[2] else ""), diff.rstrip("\n") + "\n")


def _staged(sandbox: Sandbox) -> dict[str, str]:
    # Through a file, because a command's output is cut short and decoded.
    listing = workspace.scratch_path()
    script = 'git diff-index --cached --name-status -z HEAD > "$1"'
    workspace.must(sandbox, "list the changed files", script, listing)
    words = sandbox.read(listing).decode(errors="surrogateescape").split("\0")
    return dict(zip(words[1::2], words[::2], strict=False))


def staged_text(sandbox: Sandbox, path: str) -> str:
    """Raises ValueError for a link, and for a file too long to read whole."""
    script = 'git ls-files -s -- "$1" | grep -q ^100\ngit cat-file blob ":0:$1"'
    return workspace.plain_text(sandbox, script, path)


def check_out(sandbox: Sandbox, without: Iterable[str]) -> None:
    """Write what is staged to the working directory, except for the changes to those paths."""
    paths = "\0".join(without)
    reset = "git reset -q --pathspec-from-file=- --pathspec-file-nul HEAD" if paths else ""
    script = f'{reset}\ntree=$(git write-tree)\ngit read-tree HEAD\ngit read-tree --reset -u "$tree"'
    done = workspace.shell(sandbox, script, stdin=paths)
    if done.exit_code:
        workspace.must(sandbox, "undo a partial patch", "git reset -q --hard\ngit clean -qffdx")
        raise Rejected(workspace.complaint(done))
