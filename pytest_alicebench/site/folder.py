"""Puts a site into a folder, and touches no file there that an earlier build did not write."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from alicebench_integrity.files import atomic
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Record
from pytest_alicebench.sandboxes.leftovers import is_orphan, owner

MANIFEST = ".alicebench-site.json"
STAGE = ".building-"


class Manifest(Record):
    format: Literal[1] = 1
    # Names and digests. While a build is being moved in, a name has both its old digest and its new one.
    files: list[tuple[str, str]]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def inside(out: Path, name: str) -> bool:
    """Whether the name leads to a place in the folder, by way of no link."""
    path = out / name
    return path.resolve() == path and path.is_relative_to(out)


def own_files(out: Path) -> dict[str, str]:
    """What an earlier build wrote, and nobody has changed since."""
    if not (out / MANIFEST).exists():
        return {}
    try:
        listed = Manifest.model_validate_json((out / MANIFEST).read_bytes()).files
        return {
            n: sha for n, sha in listed if inside(out, n) and (out / n).is_file() and sha256(out / n) == sha
        }
    except ValueError:
        raise BadInput(f"{out / MANIFEST} cannot be read; give a new folder with --out=DIR") from None


def record(out: Path, *listings: dict[str, str]) -> None:
    manifest = Manifest(files=sorted({pair for listing in listings for pair in listing.items()}))
    with atomic(out / MANIFEST) as file:
        file.write(manifest.model_dump_json().encode())


def move(stage: Path, out: Path) -> None:
    old = own_files(out)
    new = {path.relative_to(stage).as_posix(): sha256(path) for path in stage.rglob("*") if path.is_file()}
    for name in sorted(new.keys() - old.keys()):
        if not inside(out, name) or (out / name).exists() or any(map(Path.is_file, (out / name).parents)):
            raise BadInput(
                f"{out / name} would replace something that is not the site's own, or that was edited; "
                "move that away, or give another --out=DIR"
            )
    record(out, old, new)
    for name in new:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).replace(out / name)
    for name in old.keys() - new.keys():
        (out / name).unlink()
        with suppress(OSError):  # Its folder goes only if it is now empty.
            (out / name).parent.rmdir()
    record(out, new)


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder to build in. If the build fails, the earlier site stays as it was."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # What a killed build left would otherwise be published with the site.
        for left in out.glob(f"{STAGE}*.*"):
            if is_orphan(left.stem.removeprefix(STAGE)):
                shutil.rmtree(left, ignore_errors=True)
        with TemporaryDirectory(prefix=f"{STAGE}{owner()}.", dir=out) as stage:
            yield Path(stage)
            move(Path(stage), out.resolve())
    except OSError as error:
        raise BadInput(f"cannot write to {out} ({error.strerror}); give another --out=DIR") from None
