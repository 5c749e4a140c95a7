"""An instance's repository in a sandbox: laid out, cut off from its future, and patched."""

import os
import subprocess
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pytest_alicebench.errors import BadInput, NotRun
from pytest_alicebench.repositories import patches, workspace
from pytest_alicebench.sandboxes import Sandbox

CHECK_OUT = f"""
git init -q --template= -b main
mkdir .git/info
{workspace.LITTER_LINES} > .git/info/exclude
git index-pack --stdin > /dev/null
echo "$1" > .git/shallow
git reset -q --hard "$1"
"""

# Deleting references would leave their objects, so only the base's ancestors go into a new repository.
# What the image changed on top of the base becomes one commit, which keeps it out of `git diff`.
FORGET_THE_FUTURE = """
mv .git .git.old
git init -q --template= -b main
for kept in shallow index info; do [ ! -e ".git.old/$kept" ] || cp -r ".git.old/$kept" .git/; done
echo "$1" | git --git-dir=.git.old pack-objects -q --revs .git/objects/pack/pack > /dev/null
git ls-files -z > .git/tracked
rm -rf .git.old .git/index
git config user.name Developer
git config user.email developer@example.invalid
git reset -q "$1"
git add -u
git update-index -z --add --remove --stdin < .git/tracked
rm .git/tracked
git diff --cached --quiet || git -c maintenance.auto=false commit -q -m 'Set up the environment'
"""

# The official chain, in which the first success wins. Changes are then found by their time, because git
# does not list what a patch has made it ignore.
APPLY = """
cat > "$1.diff"
git update-index -q --refresh > /dev/null || true
touch "$1.before"
sleep 0.02
undo() { git checkout -q -- . || true; git clean -qfd || true; }
git apply "$1.diff" ||
    { undo; git apply --3way "$1.diff"; } ||
    { undo; git apply --reject "$1.diff"; } ||
    { undo; command -v patch > /dev/null || exit 127; patch --batch --forward --fuzz=5 -p1 -i "$1.diff"; } ||
    git apply --check --reverse "$1.diff"
"""
LIST_CHANGES = r"""
find . \( -path ./.git/objects -o -path ./.git/index \) -prune -o ! -type d -cnewer "$1.before" \
    -printf '%P\0' > "$1.written"
git ls-tree -rz HEAD > "$1.tree"
sed -zn 's/^[0-9]* blob [^\t]*\t//p' "$1.tree" > "$1.tracked"
xargs -0r sh -c 'for path; do [ -f "$path" ] || [ -L "$path" ] || printf "%s\0" "$path"; done' sh \
    < "$1.tracked" > "$1.deleted"
"""


class Patched(NamedTuple):
    # Each changed path, with M or D.
    changes: dict[str, str]
    tracked: list[str]


class Changes(NamedTuple):
    """Some of a patch's effects, on their way to another sandbox."""

    # Compressed, since a small patch can hold an enormous file.
    archive: bytes
    # Every changed path. A file may take the place of a folder, and a folder that of a file.
    paths: bytes


def git(repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # A hook that runs pytest passes its own repository down in these.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            ["git", "-C", repository, *arguments], input=stdin, capture_output=True, env=env
        )
    except FileNotFoundError:
        raise NotRun("git is not installed; run `sudo apt install git`, or your system's equal") from None
    if done.returncode:
        raise BadInput(f"{repository}: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout


@lru_cache(maxsize=4)
def _pack(repository: Path, commit: str) -> bytes:
    objects = git(repository, "rev-list", "--objects", "--no-walk", commit)
    return git(repository, "pack-objects", "-q", "--stdout", stdin=objects)


def check_out(sandbox: Sandbox, repository: Path, commit: str) -> None:
    """Make the working directory a clone that holds this one commit of a host repository."""
    workspace.must(sandbox, "lay out the repository", CHECK_OUT, commit, stdin=_pack(repository, commit))


def forget_the_future(sandbox: Sandbox, commit: str) -> None:
    workspace.must(sandbox, "remove later commits", FORGET_THE_FUTURE, commit)


def apply(sandbox: Sandbox, diff: str) -> Patched:
    """Apply a diff as the official harness does. Raises `patches.Rejected`."""
    scratch = workspace.scratch_path()
    done = workspace.shell(sandbox, APPLY, scratch, stdin=diff)
    if done.exit_code == 127:
        raise NotRun("the sandbox lacks `patch`; run `sudo apt install patch`, or add it to the image")
    if done.exit_code:
        raise patches.Rejected(workspace.complaint(done))
    done = workspace.shell(sandbox, LIST_CHANGES, scratch)
    if done.exit_code:
        raise patches.Rejected(f"it breaks the repository: {workspace.complaint(done)}")
    written, deleted, tracked = (
        os.fsdecode(sandbox.read(f"{scratch}.{name}")).split("\0")[:-1]
        for name in ("written", "deleted", "tracked")
    )
    return Patched(dict.fromkeys(sorted(written), "M") | dict.fromkeys(deleted, "D"), tracked)


def take(sandbox: Sandbox, changes: dict[str, str], without: Collection[str]) -> Changes:
    paths, archive = [path for path in changes if path not in without], workspace.scratch_path()
    written = os.fsencode("\0".join(path for path in paths if changes[path] == "M"))
    workspace.must(sandbox, "copy the changes", 'tar -czf "$1" --null -T -', archive, stdin=written)
    try:
        return Changes(sandbox.read(archive), os.fsencode("\0".join(paths)))
    except OSError as error:
        raise workspace.Failed(f"could not copy the changes: {error.strerror}") from None


def put(sandbox: Sandbox, changes: Changes) -> None:
    workspace.must(sandbox, "copy the changes", "xargs -0r rm -rf --", stdin=changes.paths)
    workspace.must(sandbox, "copy the changes", "tar -xzmof -", stdin=changes.archive)
