"""Whose bundles a user accepts: through the commands, and through `bundles`."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from alicebench_integrity import keys
from pytest_alicebench import bundles
from pytest_alicebench.cli import main
from pytest_alicebench.errors import BadInput
from tests.integrity.parts import FILES, KEY, STRANGER, make, repack, unpack


@pytest.fixture(autouse=True)
def pem(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "stranger.pem").write_text(keys.public_pem(STRANGER.verify_key))
    (tmp_path / "ci.pem").write_text(keys.public_pem(KEY.verify_key))
    return tmp_path / "ci.pem"


def says(*args, status, text):
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert (done.exit_code, text in done.output) == (status, True), done.output
    return done.output


def test_a_strangers_bundle_is_intact_but_not_trusted_until_the_key_is(path, pem, home):
    output = says("verify", path, status=1, text="intact, not trusted")
    assert keys.fingerprint(KEY.verify_key) in output
    with pytest.raises(BadInput, match=r"not trusted.*alicebench trust"):
        bundles.open_bundle(path)
    assert not list(home.iterdir())
    for _ in range(2):
        says("trust", pem, status=0, text=keys.fingerprint(KEY.verify_key))
    output = says("verify", path, status=0, text="intact and trusted")
    assert bundles.open_bundle(path).fingerprint in output
    assert " complete" in output


def test_the_users_own_key_is_trusted_unless_another_is_given(tmp_path):
    (tmp_path / "me.pem").write_text(says("key", status=0, text="BEGIN PUBLIC KEY"))
    path = make(tmp_path, key=bundles.signing_key(), predicate={"complete": False})
    says("verify", path, status=0, text="incomplete")
    says("verify", path, "--key=me.pem", status=0, text="the key in me.pem")
    says("verify", path, "--key=stranger.pem", status=1, text="intact, not trusted")


def test_the_projects_keys_are_found_from_a_subfolder_but_not_from_the_bundles(path, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.alicebench]\ntrusted_keys = ["ci.pem"]', "utf-8-sig")
    (tmp_path / "sub").mkdir()
    monkeypatch.chdir(tmp_path / "sub")
    says("verify", path, status=0, text="trusted_keys in")
    (tmp_path / "sub" / ".git").mkdir()
    says("verify", path, status=1, text="intact, not trusted")
    assert bundles.open_bundle(path, root=tmp_path).trusted


@pytest.mark.parametrize(
    ("config", "text"),
    [
        ('trusted_keys = "ci.pem"', "must be a list"),
        ('trusted_keys = ["gone.pem"]', "gone.pem"),
        ("trusted_keys = ci.pem", "line 2"),
    ],
)
def test_a_wrong_setting_gets_one_line(path, config, text):
    path.with_name("pyproject.toml").write_text(f"[tool.alicebench]\n{config}\n")
    [line] = says("verify", path, status=1, text=text).splitlines()
    assert "pyproject.toml" in line


def test_a_damaged_or_missing_bundle_gets_one_line(path):
    repack(path, unpack(path)[:-1])
    for bad, text in [(path, "removed after signing"), (path.parent, "removed"), ("gone", "Cannot read")]:
        [line] = says("verify", bad, "--key=ci.pem", status=1, text=text).splitlines()
        assert str(bad) in line


def test_only_a_public_key_can_be_trusted(path):
    says("trust", path, status=4, text="not an ed25519 public key")


def test_members_are_read_by_name_or_refused_as_bad_input(tmp_path, pem):
    bundle = bundles.open_bundle(make(tmp_path, withheld={"secret": b""}), key=pem)
    assert bundles.read_member(bundle, "report.json") == FILES["report.json"]
    for name, message in [("secret", "withholds secret"), ("other", "has no other")]:
        with pytest.raises(BadInput, match=message):
            bundles.read_member(bundle, name)
    bundle.path.write_bytes(b"")
    with pytest.raises(BadInput, match="fails verification"):
        bundles.read_member(bundle, "report.json")


def imported(*args):
    done = subprocess.run([sys.executable, "-X", "importtime", *args], capture_output=True, check=True)
    return {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.decode().splitlines()}


def test_verifying_imports_nothing_heavy_and_writes_nothing(path, home):
    listing = set(path.parent.iterdir())
    command = imported("-m", "pytest_alicebench", "verify", path, "--key=ci.pem")
    package = imported("-c", "import alicebench_integrity.bundle, alicebench_integrity.verify")
    assert "nacl" in command & package
    assert not {"pytest", "pydantic", "rich"} & (command | package)
    assert "pytest_alicebench" not in package
    assert (set(path.parent.iterdir()), list(home.iterdir())) == (listing, [])
