import gzip
import io
import logging
import os
import socket
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_alicebench.data import datasets
from pytest_alicebench.errors import BadInput, NotRun
from tests.waiting import wait_until


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        wait_until(self.server.ready)
        body = self.server.files.get(self.path)
        self.send_response(200 if body else self.server.status)
        for name, value in ({"Content-Length": len(body or b"")} | self.server.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.delenv("ALICEBENCH_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def serve(files, *, status=404, headers=None, ready=lambda: True):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Publisher)
        vars(server).update(files=files, status=status, headers=headers or {}, ready=ready, asked=[])
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def four_queue(caplog):
    """Whether four threads have asked for the download's lock."""
    caplog.set_level(logging.DEBUG, "filelock")
    return lambda: len({record.thread for record in caplog.records if record.name == "filelock"}) >= 4


def pin(*urls, **more):
    return datasets.Pin(name="quiz", version="v1.0", urls=urls, credit="Us", licence="MIT", **more)


def tar(*members):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.mode, member.linkname = 0o755, link
            member.type = tarfile.SYMTYPE if link else tarfile.REGTYPE
            writer.addfile(member)
    return archive.getvalue()


def zipped(*names):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name in names:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100755 << 16
            writer.writestr(entry, "")
    return archive.getvalue()


def test_callers_at_once_share_one_download(serve, four_queue, capsys):
    server = serve({"/a.jsonl": b"rows"}, ready=four_queue)
    quiz = pin(f"{server.url}/a.jsonl")
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda _: quiz.fetch().read_bytes(), range(4))) == {b"rows"}
    assert len(server.asked) == 1
    assert "quiz: a.jsonl" in capsys.readouterr().err


def test_callers_at_once_share_one_failure_and_a_later_one_tries_again(serve, four_queue):
    server = serve({}, status=503, ready=four_queue)
    quiz = pin(f"{server.url}/a.jsonl")
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(quiz.fetch) for _ in range(4)]
    assert all("answered 503" in str(each.exception()) for each in tries)
    assert len(server.asked) == 1
    server.files["/a.jsonl"] = b"rows"
    assert quiz.fetch().read_bytes() == b"rows"


def test_several_files_arrive_together_or_not_at_all(serve):
    server = serve({"/a.jsonl": b"one"})
    quiz = pin(f"{server.url}/a.jsonl", f"{server.url}/b.jsonl")
    with pytest.raises(NotRun, match="answered 404"):
        quiz.fetch()
    assert not list(quiz.folder.parent.rglob("a.jsonl"))
    server.files["/b.jsonl"] = b"two"
    assert [file.read_bytes() for file in sorted(quiz.fetch().iterdir())] == [b"one", b"two"]


@pytest.mark.parametrize("headers", [{"Content-Length": 99}, {"Content-Type": "text/html"}])
def test_a_cut_download_or_a_login_page_never_replaces_the_data(serve, headers):
    server = serve({"/a.jsonl": b"good"})
    quiz = pin(f"{server.url}/a.jsonl")
    quiz.fetch()
    server.files, server.headers = {"/a.jsonl": b"bad"}, headers
    with pytest.raises(NotRun):
        quiz.fetch(again=True)
    assert quiz.fetch().read_bytes() == b"good"


def test_no_network_is_one_line_with_the_remedy(serve):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(NotRun, match=r"^cannot download quiz: .*MIRROR.*--alice-data=quiz=PATH$"):
            pin(f"http://127.0.0.1:{closed.getsockname()[1]}/a.jsonl").fetch()


def test_only_the_publisher_sees_the_token(serve, monkeypatch):
    other = serve({"/a.jsonl": b"one", "/b.jsonl": b"two"})
    publisher = serve({}, status=302, headers={"Location": f"{other.url}/a.jsonl"})
    quiz = pin(f"{publisher.url}/a.jsonl", f"{other.url}/b.jsonl", token_env="QUIZ_TOKEN")
    with pytest.raises(NotRun, match="set QUIZ_TOKEN"):
        quiz.fetch()
    monkeypatch.setenv("QUIZ_TOKEN", "secret\n")
    quiz.fetch()
    assert publisher.asked == [("/a.jsonl", "Bearer secret")]
    assert other.asked == [("/a.jsonl", None), ("/b.jsonl", None)]


def test_a_mirror_is_asked_instead_and_gets_no_token(serve, monkeypatch):
    publisher = serve({})
    path = f"/data/127.0.0.1:{publisher.server_port}/a.jsonl"
    mirror = serve({path: b"rows"})
    monkeypatch.setenv("ALICEBENCH_MIRROR", f"{mirror.url}/data/")
    monkeypatch.setenv("QUIZ_TOKEN", "secret")
    assert pin(f"{publisher.url}/a.jsonl", token_env="QUIZ_TOKEN").fetch().read_bytes() == b"rows"
    assert (publisher.asked, mirror.asked) == ([], [(path, None)])


@pytest.mark.parametrize("archive", [tar(("r-1/t/run.sh", "")), zipped("r-1/t/run.sh")], ids=["tar", "zip"])
def test_a_repository_is_unpacked_without_its_wrapping_folder(serve, archive):
    folder = pin(serve({"/main": archive}).url + "/main", unpack=True).fetch()
    assert os.access(folder / "t" / "run.sh", os.X_OK)


@pytest.mark.parametrize(
    "archive",
    [tar(("../../escaped", "")), tar(("escaped", "../..")), tar(("a", ""))[:-30], b"junk"],
    ids=["path", "link", "cut", "junk"],
)
def test_an_unsafe_or_damaged_archive_leaves_nothing(serve, home, archive):
    quiz = pin(serve({"/main": archive}).url + "/main", unpack=True)
    with pytest.raises(NotRun, match="damaged or unsafe"):
        quiz.fetch()
    assert not quiz.path.exists()
    assert not list(home.rglob("escaped"))


def test_a_download_must_match_its_pin_but_a_given_copy_need_not():
    quiz = pin("http://127.0.0.1/a.jsonl", digest="a" * 64)
    assert quiz.matches("a" * 64, downloaded=True)
    assert not quiz.matches("b" * 64, downloaded=False)
    with pytest.raises(BadInput, match=r"a\.jsonl: wrong hash.*alicebench data quiz --again"):
        quiz.matches("b" * 64, downloaded=True)


def test_without_a_pinned_digest_the_first_download_is_recorded(serve):
    quiz = pin(serve({"/a.jsonl": b"rows"}).url + "/a.jsonl")
    assert not quiz.matches("given", downloaded=False)
    quiz.fetch()
    assert not quiz.matches("given", downloaded=False)
    assert quiz.matches("first", downloaded=True)
    assert quiz.matches("first", downloaded=False)
    with pytest.raises(BadInput, match="wrong hash"):
        quiz.matches("changed", downloaded=True)


def test_shipped_pins_use_https_and_give_credit():
    pins = [datasets.pin(name) for name in datasets.names()]
    assert pins
    for each in pins:
        assert each.credit
        assert each.licence
        assert all(url.startswith("https://") for url in each.urls)
        assert len({datasets.file_name(url) for url in each.urls}) == len(each.urls)


def test_the_data_command_downloads_by_name_and_shows_status(serve, project, monkeypatch):
    [url] = datasets.pin("humaneval").urls
    monkeypatch.setenv("ALICEBENCH_MIRROR", serve({url.removeprefix("https:/"): b"rows"}).url)
    assert project.alicebench("data", "humaneval").status == 0
    status = {line.split()[0]: line for line in project.alicebench("data").output.splitlines() if line}
    assert "not downloaded" not in status["humaneval"]
    assert "not downloaded" in status["mbpp_plus"]
    refused = project.alicebench("data", "humanevil")
    assert refused.status == 4
    assert refused.output.startswith("error: unknown public dataset 'humanevil'; choose from ")


def test_workers_share_one_download_and_a_wrong_one_stops_the_run(serve, project, monkeypatch):
    mirror = serve({})
    monkeypatch.setenv("ALICEBENCH_MIRROR", mirror.url)
    project.write(
        "test_quiz.py",
        'import pytest\n@pytest.mark.bench("public:humaneval", axis="code")\ndef test_quiz(case): ...',
    )
    offline = project.pytest("test_quiz.py")
    assert offline.status == 6
    assert "cannot download humaneval" in offline.output
    [(path, _)] = mirror.asked
    mirror.files[path] = gzip.compress(b'{"id": 1, "prompt": "q", "answer": "a"}')
    tampered = project.pytest("test_quiz.py", "-n2")
    assert (tampered.status, len(mirror.asked)) == (4, 2)
    assert "wrong hash" in tampered.output
