"""Public datasets: what each is pinned to, and this user's downloaded copy."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from pydantic import Field

from pytest_alicebench.data.rows import Row, read_toml
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped, user_folder
from pytest_alicebench.records import Record, digest

if TYPE_CHECKING:
    from pytest_alicebench.tasks import Task


class Pin(Record):
    """The file fixtures/datasets/NAME.toml."""

    name: str
    version: str
    urls: tuple[str, ...] = Field(min_length=1)
    # Each URL is a tar or zip archive, whose contents make up the dataset's folder.
    unpack: bool = False
    # The environment variable that holds a token for the host of the first URL.
    token_env: str | None = None
    # `digest_of` the tasks. Without one, the first download's is recorded.
    digest: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    credit: str
    licence: str

    @property
    def folder(self) -> Path:
        return user_folder("datasets") / self.name / quote(self.version, safe="")

    @property
    def path(self) -> Path:
        """What the reader is given: the only file, or else the folder."""
        return self.folder if self.unpack or len(self.urls) > 1 else self.folder / file_name(self.urls[0])

    def fetch(self, *, again: bool = False) -> Path:
        if again or not self.path.exists():
            from pytest_alicebench.data.download import download

            download(self, again=again)
        return self.path

    def matches(self, found: str, *, downloaded: bool) -> bool:
        """Whether tasks with this digest are the pinned ones. A downloaded copy has to be."""
        expected = self.digest or self.first_seen(found if downloaded else None)
        if downloaded and found != expected:
            raise BadInput(
                f"{self.path}: wrong hash for {self.name} {self.version} (found {found[:12]}, pinned "
                f"{str(expected)[:12]}); run `alicebench data {self.name} --again`, or accept this copy "
                f"with --alice-data={self.name}={self.path}"
            )
        return found == expected

    def first_seen(self, found: str | None) -> str | None:
        """The digest on record. If there is none, `found` goes on record."""
        from filelock import FileLock

        record = Path(f"{self.folder}.digest.json")
        if not record.parent.is_dir():
            return found
        with FileLock(f"{record}.lock"):
            if found and not record.exists():
                record.write_text(json.dumps({"format": 1, "digest": found}))
            try:
                return str(json.loads(record.read_bytes())["digest"]) if record.exists() else None
            except (ValueError, KeyError, TypeError):
                raise BadInput(f"{record}: is damaged; delete it to record the digest again") from None


def file_name(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]


def names() -> list[str]:
    return sorted(path.stem for path in shipped("fixtures", "datasets").glob("*.toml"))


def pin(name: str) -> Pin:
    if name not in names():
        raise BadInput(f"unknown public dataset {name!r}; choose from {', '.join(names())}")
    data, where = read_toml(shipped("fixtures", "datasets", f"{name}.toml"))
    return Row({"name": name, **data}, where).parse(Pin)


def fetch(name: str) -> Path:
    """The dataset's file or folder, downloaded on first use. Raises `NotRun` if that fails."""
    return pin(name).fetch()


def is_pinned(name: str, digest: str, *, downloaded: bool) -> bool:
    return pin(name).matches(digest, downloaded=downloaded)


def digest_of(tasks: Iterable["Task"]) -> str:
    """The hash of a set of tasks, whatever their order, file format and compression."""
    return digest(sorted((task.case.id, task.digest) for task in tasks))
