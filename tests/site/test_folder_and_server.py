import base64
import hashlib
import http.client
import json
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from pytest_alicebench.errors import BadInput
from pytest_alicebench.site.folder import MANIFEST, staged
from pytest_alicebench.site.server import check_exposure
from tests.site.runs import report, signed, site


@pytest.fixture
def bundle(tmp_path):
    return signed(tmp_path / "run", report({"a": 1}))


@pytest.fixture
def out(tmp_path, bundle):
    assert site(tmp_path / "site", bundle).exit_code == 0
    return tmp_path / "site"


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_a_rebuild_removes_its_own_stale_files_and_no_others(out, tmp_path):
    [old] = out.glob("runs/*")
    (old / "notes.txt").write_text("mine")
    (out / "CNAME").write_text("mine")
    assert site(out, signed(tmp_path / "next", report({"b": 1}, bench={"name": "other"}))).exit_code == 0
    assert [path.name for path in old.iterdir()] == ["notes.txt"]
    assert [path.name for path in out.glob("bench-*")] == ["bench-other.html"]
    assert (out / "CNAME").read_text() == "mine"


def test_a_rebuild_removes_what_a_killed_build_left_but_not_a_living_ones(out, bundle):
    dying = "from pytest_alicebench.site.folder import *\nwith staged(Path()): __import__('os')._exit(0)"
    subprocess.run([sys.executable, "-c", dying], cwd=out, check=True)
    assert len(list(out.glob(".building-*"))) == 1
    with suppress(KeyboardInterrupt), staged(out) as living:
        assert site(out, bundle).exit_code == 0
        assert list(out.glob(".building-*")) == [living]
        raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["index.html", "static"])
def test_a_file_in_the_way_stops_the_build_before_anything_changes(tmp_path, bundle, name):
    (out := tmp_path / "theirs").mkdir()
    (out / name).write_text("mine")
    done = site(out, bundle)
    assert (done.exit_code, "not the site's own" in done.output) == (4, True)
    assert {path.name: path.read_text() for path in out.iterdir()} == {name: "mine"}


def test_an_edited_page_is_not_overwritten(out, bundle):
    (out / "index.html").write_text("edited")
    assert site(out, bundle).exit_code == 4
    assert (out / "index.html").read_text() == "edited"


def test_neither_a_manifest_nor_a_link_leads_outside(out, bundle, tmp_path):
    (victim := tmp_path / "victim").write_text("mine")
    manifest = json.loads((out / MANIFEST).read_text())
    manifest["files"] += [[name, hashlib.sha256(b"mine").hexdigest()] for name in ("../victim", str(victim))]
    (out / MANIFEST).write_text(json.dumps(manifest))
    assert site(out, bundle).exit_code == 0
    assert victim.exists()
    (out / "static").rename(tmp_path / "moved")
    (tmp_path / "empty").mkdir()
    (out / "static").symlink_to(tmp_path / "empty")
    assert site(out, bundle).exit_code == 4
    assert not any((tmp_path / "empty").iterdir())


def test_only_the_site_is_served_and_only_under_a_loopback_name(out, serve):
    (out / ".env").write_text("mine")
    port = serve(out).server_port
    assert get(port, "/") == (200, (out / "index.html").read_bytes())
    assert get(port, "/index.html", Range="bytes=2-8") == (206, b"doctype")
    assert {get(port, path)[0] for path in ("/.env", "/../run/bundle.tar.zst", "/runs/")} == {404}
    assert get(port, "/", Host="rebound.invalid")[0] == 403


def test_a_password_guards_every_file(out, serve):
    port = serve(out, "sésame").server_port
    right, wrong = (base64.b64encode(f"me:{word}".encode()).decode() for word in ("sésame", "sesame"))
    assert get(port, "/results.csv") == (401, b"")
    assert {get(port, "/", Authorization=f"Basic {given}")[0] for given in (wrong, "é", "abc")} == {401}
    assert get(port, "/results.csv", Authorization=f"Basic {right}")[0] == 200


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "localhost.invalid"])
def test_the_rule_asks_a_password_of_every_other_address(host):
    check_exposure(host, "word")
    with pytest.raises(BadInput, match="needs a password"):
        check_exposure(host, "")


def test_the_command_applies_the_rule_before_it_builds(tmp_path, bundle):
    # A spelling of loopback that the rule does not know, so that even a broken rule exposes nothing.
    done = site(tmp_path / "new", bundle, "--serve", "--host=127.1", "--port=0")
    assert (done.exit_code, "needs a password" in done.output) == (4, True)
    assert not (tmp_path / "new").exists()


def test_the_command_serves_on_loopback_until_interrupted(out, bundle):
    command = [
        sys.executable,
        "-m",
        "pytest_alicebench",
        "site",
        bundle,
        f"--out={out}",
        "--serve",
        "--port=0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("Serving")).split()[1]
            assert url.startswith("http://127.0.0.1:")
            assert get(int(url.rpartition(":")[2].strip("/")), "/")[0] == 200
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
        finally:
            process.kill()
