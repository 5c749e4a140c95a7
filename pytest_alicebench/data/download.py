"""Brings a pinned dataset from its publisher: once, however many processes ask, and whole or not at all."""

import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from pytest_alicebench.data.datasets import Pin, file_name
from pytest_alicebench.errors import NotRun

MIRROR = "ALICEBENCH_MIRROR"
TIMEOUT = httpx2.Timeout(10, connect=4)
MAX_UNPACKED = 8 * 2**30


class Unavailable(Exception):
    """Why a download failed, and what to try."""


def download(pin: Pin, *, again: bool) -> None:
    failure = Path(f"{pin.folder}.failed")

    def last_failure() -> int | None:
        return failure.stat().st_mtime_ns if failure.exists() else None

    try:
        pin.folder.parent.mkdir(parents=True, exist_ok=True)
        before = last_failure()
        with FileLock(f"{pin.folder}.lock"):
            if pin.path.exists() and not again:
                return
            # Workers that queued behind a failed download share its result, not each wait for a time-out.
            if last_failure() != before:
                raise Unavailable(failure.read_text(encoding="utf-8"))
            try:
                install(pin)
            except Unavailable as error:
                failure.write_text(str(error), encoding="utf-8")
                raise
    except (Unavailable, OSError) as error:
        problem = (
            error if isinstance(error, Unavailable) else f"{error}; set ALICEBENCH_HOME to another folder"
        )
        raise NotRun(
            f"cannot download {pin.name}: {problem}, or give a copy with --alice-data={pin.name}=PATH"
        ) from None


def install(pin: Pin) -> None:
    # What a killed download left behind can be large.
    for stale in pin.folder.parent.glob(f"{pin.folder.name}.partial-*"):
        shutil.rmtree(stale)
    with tempfile.TemporaryDirectory(prefix=f"{pin.folder.name}.partial-", dir=pin.folder.parent) as scratch:
        staged = Path(scratch, "new")
        staged.mkdir()
        for url in pin.urls:
            target = Path(scratch, "archive") if pin.unpack else staged / file_name(url)
            save(pin, url, target)
            if pin.unpack:
                unpack(target, staged)
        # Code hosts wrap a repository in one folder named after the commit.
        if len(top := list(staged.iterdir())) == 1 and top[0].is_dir() and not top[0].is_symlink():
            staged = top[0]
        if pin.folder.exists():
            pin.folder.rename(Path(scratch, "old"))
        staged.rename(pin.folder)


def locate(pin: Pin, url: str) -> tuple[str, dict[str, str]]:
    """The address to ask and the headers to send. Only the publisher gets the token."""
    parts = urlsplit(url)
    if mirror := os.environ.get(MIRROR):
        return f"{mirror.rstrip('/')}/{url.partition('://')[2]}", {}
    if not pin.token_env or parts[:2] != urlsplit(pin.urls[0])[:2]:
        return url, {}
    token = os.environ.get(pin.token_env, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Unavailable(f"{parts.hostname} asks for a token; set {pin.token_env} to yours")
    # httpx2 drops this header when a redirect leaves the origin.
    return url, {"Authorization": f"Bearer {token}"}


def save(pin: Pin, url: str, target: Path) -> None:
    address, headers = locate(pin, url)
    source = f"the mirror in {MIRROR}" if os.environ.get(MIRROR) else urlsplit(url).hostname
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TransferSpeedColumn(),
    )
    try:
        with httpx2.stream(
            "GET", address, headers=headers, follow_redirects=True, timeout=TIMEOUT
        ) as response:
            if response.status_code in (401, 403) and headers:
                raise Unavailable(
                    f"{source} refused the token; check {pin.token_env} and the dataset's terms"
                )
            if response.status_code != 200:
                raise Unavailable(f"{source} answered {response.status_code} for {url}; try again later")
            if response.headers.get("content-type", "").startswith("text/html"):
                raise Unavailable(f"{source} sent a web page instead of data; sign in to the network")
            size = response.headers.get("content-length")
            with target.open("wb") as file, Progress(*columns, console=Console(stderr=True)) as progress:
                bar = progress.add_task(f"{pin.name}: {file_name(url)}", total=int(size) if size else None)
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    progress.update(bar, completed=response.num_bytes_downloaded)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise Unavailable(f"no data from {source} ({cause}); check the network, set {MIRROR}") from None


def unpack(archive: Path, folder: Path) -> None:
    """Extract a tar or zip archive. Nothing can land outside the folder or link out of it."""

    def check(size: int) -> None:
        if size > MAX_UNPACKED:
            raise Unavailable(f"the archive unpacks to over {MAX_UNPACKED // 2**30} GB; check its source")

    try:
        if tarfile.is_tarfile(archive):
            if not hasattr(tarfile, "data_filter"):
                raise Unavailable("this Python cannot unpack archives safely; use 3.11.4 or later")
            with tarfile.open(archive) as tar:
                size = 0
                for member in tar:
                    check(size := size + member.size)
                    tar.extract(member, folder, filter="data")
            return
        with zipfile.ZipFile(archive) as zipped:
            check(sum(entry.file_size for entry in zipped.infolist()))
            for entry in zipped.infolist():
                extracted = Path(zipped.extract(entry, folder))
                if entry.external_attr >> 16 & 0o100:
                    extracted.chmod(0o755)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise Unavailable(f"the archive is damaged or unsafe ({error}); check its source") from None
