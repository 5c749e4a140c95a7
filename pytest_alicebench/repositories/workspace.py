"""Lays a repository out in a sandbox, and takes the solver's changes back out as a diff."""

import re
import secrets
import shlex
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from pytest_alicebench.errors import Fault, NotRun
from pytest_alicebench.records import Attempt
from pytest_alicebench.repositories.files import LITTER, Files, archive
from pytest_alicebench.sandboxes import Completed, Sandbox

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

DIFF_LIMIT_MB = 10
# The key in `Attempt.meta` that says why a workspace gave no diff.
CAPTURE_FAILED = "capture_failed"

# Git reads no settings from outside its own folder, and takes every path literally.
PRELUDE = """set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 GIT_LITERAL_PATHSPECS=1
export HOME=/nonexistent XDG_CONFIG_HOME=/nonexistent
start_repository() {
    git init -q --template= -b main
    mkdir "$1/info"
    echo '* -text -ident -filter -working-tree-encoding !diff' > "$1/info/attributes"
}
"""
LITTER_LINES = f"printf '%s\\n' {shlex.join(LITTER)}"
LITTER_TEST = " -o ".join(f'-name "{name}"' for name in LITTER)

# CAPTURE has these inside a pipe, where a failure would silently lose the solver's new files.
CHECK_TOOLS = "sed -z '' /dev/null; xargs -0r < /dev/null; find /dev/null > /dev/null"

LAY_OUT = f"""
{CHECK_TOOLS}
tar -xof -
start_repository .git
{LITTER_LINES} > .git/info/exclude
printf '[user]\\nname = Developer\\nemail = developer@example.invalid\\n' >> .git/config
git add -Af
export GIT_AUTHOR_DATE=2024-01-01T00:00:00Z GIT_COMMITTER_DATE=2024-01-01T00:00:00Z
git -c maintenance.auto=false commit -q --allow-empty -m 'Initial commit'
"""

# An original that only the sandbox has is kept there. A solver that spoils it spoils only its own diff.
# Submodules and what is already untracked, such as a build's output, are no part of any change.
ORIGINAL = "/tmp/.original"
REMEMBER = rf"""
{CHECK_TOOLS}
git ls-files -z | tar -cf {ORIGINAL}.tar --null --no-recursion --ignore-failed-read -T -
{{ git ls-files -z --others --directory --no-empty-directory
  git ls-files -zs | sed -zn 's/^160000[^\t]*\t//p'; }} |
    sed -z 's|[][*?\\]|\\&|g; s|^|/|' | tr '\0' '\n' > {ORIGINAL}.ignored
"""

# The solver may have done anything to .git and .gitignore, so a new repository compares the files with
# a new copy of the original. Git lists a nested repository as one folder; `find` opens it up.
CAPTURE = rf"""
trap 'rm -rf "$1/base" "$1/git"' EXIT
mkdir -p "$1/base"
tar -xof - -C "$1/base"
chmod -Rf u+rX . || true
export GIT_DIR="$1/git" GIT_WORK_TREE="$PWD"
start_repository "$GIT_DIR"
base=$(cd "$1/base" && export GIT_WORK_TREE="$PWD" && git add -Af && git write-tree)
git read-tree "$base"
{{ cat "$1/base/.gitignore" 2>/dev/null || true; echo; {LITTER_LINES}; }} > "$GIT_DIR/ignored"
[ ! -f {ORIGINAL}.ignored ] || cat {ORIGINAL}.ignored >> "$GIT_DIR/ignored"
git add -u
git ls-files -z --others --exclude-from="$GIT_DIR/ignored" | sed -z 's|^|./|' |
    xargs -0r sh -c 'find "$@" \( {LITTER_TEST} \) -prune -o \( -type f -o -type l \) -print0' sh |
    git update-index -z --add --replace --stdin
git diff-index --cached --binary "$base" > "$1/text"
if [ "$(wc -c < "$1/text")" -gt {DIFF_LIMIT_MB << 20} ]; then
    echo 'the changes are over {DIFF_LIMIT_MB} MB' && exit 1
fi
echo '* -diff' >> "$GIT_DIR/info/attributes"
git diff-index --cached --binary "$base" > "$1/binary"
"""


class Unreadable(Exception):
    """The solver left its workspace in a state that yields no diff."""


class Failed(Fault):
    """A step failed in a sandbox that still works. Once a patch is applied, that may be the cause."""


def shell(sandbox: Sandbox, script: str, *arguments: str, stdin: str | bytes = b"") -> Completed:
    return sandbox.run(["sh", "-c", PRELUDE + script, "sh", *arguments], stdin=stdin)


def must(sandbox: Sandbox, purpose: str, script: str, *arguments: str, stdin: str | bytes = b"") -> str:
    """The output of a step that has no reason to fail."""
    done = shell(sandbox, script, *arguments, stdin=stdin)
    if done.exit_code == 127:
        raise NotRun(f"the sandbox lacks a tool ({complaint(done)}); run `sudo apt install git tar gzip`")
    if done.exit_code:
        raise Failed(f"could not {purpose}: {complaint(done)}")
    return done.output


def plain_text(sandbox: Sandbox, script: str, path: str) -> str:
    """The file that the script prints. Raises ValueError if it refuses to, or the file is too long."""
    done = shell(sandbox, script, path)
    if done.exit_code or done.truncated:
        raise ValueError(f"{path} is no plain file of a readable size")
    return done.output


def complaint(done: Completed) -> str:
    if done.limit:
        return f"over the {done.limit} limit"
    return "; ".join(done.output.strip().splitlines()[:3])[:400] or f"exit status {done.exit_code}"


def scratch_path() -> str:
    return f"/tmp/{secrets.token_hex(8)}"


def lay_out(sandbox: Sandbox, files: Files) -> None:
    """Make the working directory a git repository whose only commit holds these files."""
    must(sandbox, "lay out the repository", LAY_OUT, stdin=archive(files))


def overlay(sandbox: Sandbox, files: Files) -> None:
    must(sandbox, "add files", "tar -xof -", stdin=archive(files))


def write(sandbox: Sandbox, path: str, data: str | bytes) -> None:
    must(sandbox, "add a script", 'mkdir -p "${1%/*}/"; cat > "$1"', path, stdin=data)


def remember(sandbox: Sandbox) -> None:
    """Keep the working directory's checkout as it stands, for `capture` with no base."""
    must(sandbox, "copy the repository", REMEMBER)


def capture(sandbox: Sandbox, base: Files | None) -> str:
    """A diff from `base` to the working directory as it stands. The solver's own history is left alone."""
    scratch = scratch_path()
    if base is None:
        done = shell(sandbox, f"exec < {ORIGINAL}.tar{CAPTURE}", scratch)
    else:
        done = shell(sandbox, CAPTURE, scratch, stdin=archive(base))
    if done.exit_code:
        raise Unreadable(complaint(done))
    try:
        diff = sandbox.read(f"{scratch}/text")
        with suppress(UnicodeDecodeError):
            return diff.decode()
        versions = zip(_by_file(diff), _by_file(sandbox.read(f"{scratch}/binary")), strict=True)
        return "".join(_decoded(*both) for both in versions)
    except (OSError, ValueError) as error:
        raise Unreadable(str(error)) from error


def with_diff(attempt: Attempt, sandbox: Sandbox, base: Files | None) -> Attempt:
    """A diff that the solver handed in itself stands; otherwise its workspace speaks for it."""
    try:
        return attempt if (attempt.diff or "").strip() else attempt.but(diff=capture(sandbox, base))
    except Unreadable as error:
        return attempt.but(meta={**attempt.meta, CAPTURE_FAILED: str(error)})


def capture_failure(attempt: Attempt, trial: "Trial") -> str | None:
    """Why the solver's workspace gave no diff. It is a fault of ours if an untouched one gives none."""
    if not (failure := attempt.meta.get(CAPTURE_FAILED)):
        return None
    task = trial.task
    with closing(trial.open(task.workspace(trial))) as sandbox:
        task.prepare(sandbox)
        if ours := task.capture(sandbox, Attempt()).meta.get(CAPTURE_FAILED):
            raise Fault(f"even an untouched workspace gives no diff ({ours}); check its tools and limits")
    return f"the workspace gave no diff: {failure}"


def _by_file(diff: bytes) -> list[bytes]:
    return re.split(rb"(?m)^(?=diff --git )", diff)


def _decoded(text: bytes, binary: bytes) -> str:
    """A change that is not UTF-8 travels as a binary patch, which is ASCII."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return binary.decode()
