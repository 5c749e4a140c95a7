"""Whose signatures this user trusts, and bundles opened on that basis.

`alicebench verify` must start quickly, so nothing here imports pydantic.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nacl.signing import SigningKey, VerifyKey

from alicebench_integrity import IntegrityError, keys
from alicebench_integrity.verify import Verified, verify
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import user_folder
from pytest_alicebench.project import find_table

HOW_TO_TRUST = (
    "If you trust the signer, get their public key (`alicebench key` prints it), "
    "then run `alicebench trust PEM` or list it under trusted_keys in pyproject.toml."
)


@contextmanager
def as_bad_input() -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        raise BadInput(str(error)) from error


def signing_key() -> SigningKey:
    with as_bad_input():
        return keys.signing_key(user_folder("keys"))


def trusted_keys(root: Path | None = None, key: Path | None = None) -> dict[VerifyKey, str]:
    """Each trusted key with the reason: `key` alone if given, else the user's and the project's."""
    with as_bad_input():
        if key:
            return {keys.read_public(key): f"the key in {key}"}
        own = dict.fromkeys(keys.trusted_keys(user_folder("keys")), "your own key, or one that you trusted")
    return _project_keys(root or Path.cwd()) | own


def located(path: Path) -> Path:
    """A run's folder does for its bundle."""
    bundle = path / "bundle.tar.zst" if path.is_dir() else path
    if not bundle.exists() and (path / "journal.jsonl").exists():
        raise BadInput(f"{path} has no bundle; finish that run with --alice-resume")
    return bundle


def open_bundle(path: Path, root: Path | None = None, key: Path | None = None) -> Verified:
    """The bundle, if it is intact and trusted. `root` is a folder of the project: by default, this one."""
    path = located(path)
    with as_bad_input():
        bundle = verify(path, trusted_keys(root, key))
    if not bundle.trusted:
        raise BadInput(f"{path} is intact, but its signer {bundle.signer} is not trusted. {HOW_TO_TRUST}")
    return bundle


def read_members(bundle: Verified, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    with as_bad_input():
        yield from bundle.members(wanted)


def read_member(bundle: Verified, name: str) -> bytes:
    for _, content in read_members(bundle, lambda member: member == name):
        return content
    reason = "withholds" if name in bundle.withheld else "has no"
    raise BadInput(f"{bundle.path} {reason} {name}. Look in the folder of the run that made it.")


def _project_keys(start: Path) -> dict[VerifyKey, str]:
    root, table = find_table(start.absolute())
    config, names = root / "pyproject.toml", table.get("trusted_keys", [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise BadInput(f'{config}: trusted_keys must be a list of paths, such as ["ci.pem"].')
    try:
        paths = [config.parent / Path(name).expanduser() for name in names]
        return {keys.read_public(path): f"trusted_keys in {config}" for path in paths}
    except IntegrityError as error:
        raise BadInput(f"{config}, trusted_keys: {error}") from error
