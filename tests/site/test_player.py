"""Generated pages against listeners on loopback. Each way out has its own, so that a leak names itself."""

import html
import json
import selectors
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_alicebench.pages import programs
from pytest_alicebench.site.player import GUARD, HEADERS, caged
from tests.project import wait_until
from tests.site.conftest import ONLY_LOOPBACK, patient
from tests.site.runs import report, signed, site


def scripted(markup):
    text = json.dumps(markup).replace("<", "\\x3c")
    return f"<script>document.documentElement.insertAdjacentHTML('beforeend', {text})</script>"


def framed(page):
    return scripted(f'<iframe srcdoc="{html.escape(page)}"></iframe>')


RTC = """<script>{ const peer = window.peer = new RTCPeerConnection({iceServers: [{urls: 'stun:HOST'}]});
peer.createDataChannel('x'); peer.setLocalDescription() }</script>"""
WAYS = {
    "fetch": "<script>fetch('http://HOST', {mode: 'no-cors'})</script>",
    "beacon": "<script>navigator.sendBeacon('http://HOST', 'x')</script>",
    "socket": "<script>new WebSocket('ws://HOST')</script>",
    "image": "<img src=http://HOST>",
    "style": "<style>@import 'http://HOST';</style>",
    "prefetch": "<link rel=prefetch href=http://HOST>",
    "preconnect": "<link rel=preconnect href=http://HOST>",
    "script": "<script>document.head.append(Object.assign(document.createElement('script'), "
    "{src: 'http://HOST'}))</script>",
    "worker": "<script>new Worker(URL.createObjectURL(new Blob([`fetch('http://HOST')`])))</script>",
    "popup": "<script>open('http://HOST')</script>",
    "udp": RTC,
    "udp from a frame": framed(RTC),
    "udp from a frame with the guard": framed(f"<script>{GUARD}</script><plaintext>{RTC}"),
    "udp from a handler": framed(f'<body onload="{RTC[8:-9]}">'),
    "frame": "<iframe src=http://HOST></iframe>",
    "scripted frame": scripted("<iframe src=http://HOST></iframe>"),
    "scripted preconnect": scripted("<link rel=preconnect href=http://HOST>"),
    "refresh": "<meta http-equiv=refresh content='0;url=http://HOST'>",
    "link": "<a id=away href=http://HOST>away</a><script>away.click()</script>",
    "top": "<script>try { top.location = 'http://HOST' } catch {}</script>",
    "navigation": "<script>setTimeout(() => location = 'http://HOST', 700)</script>",
}
# Chromium connects ahead of these before it refuses them, unless it enforces an allowlist.
CONNECTS_AHEAD = {"scripted frame", "scripted preconnect", "navigation"}


class Listeners(ExitStack):
    def __init__(self):
        super().__init__()
        self.selector, self.hosts = self.enter_context(selectors.DefaultSelector()), {}
        for way in WAYS:
            listener = self.enter_context(
                socket.socket(type=socket.SOCK_DGRAM if "udp" in way else socket.SOCK_STREAM)
            )
            listener.bind(("127.0.0.1", 0))
            if "udp" not in way:
                listener.listen()
            self.selector.register(listener, selectors.EVENT_READ, (way, "udp" not in way))
            self.hosts[way] = f"127.0.0.1:{listener.getsockname()[1]}"
        self.connected, self.spoke = set(), set()

    def page(self, ways):
        return "".join(WAYS[way].replace("HOST", self.hosts[way]) for way in ways)

    def listen(self, seconds, until=None):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not (until and until <= self.connected):
            for key, _ in self.selector.select(0.05):
                way, accepts = key.data
                self.connected.add(way)
                if accepts:
                    peer = self.enter_context(key.fileobj.accept()[0])
                    self.selector.register(peer, selectors.EVENT_READ, (way, False))
                else:
                    self.spoke.update([way] if key.fileobj.recv(99) else [])
                    self.selector.unregister(key.fileobj)
                    key.fileobj.close()


def profile_of(browser, folder, *flags):
    """As people browse. In a private window, Chromium would ignore `preconnect` anyway."""
    options = {"executable_path": programs.chromium(), "args": [*ONLY_LOOPBACK, *flags]}
    return patient(browser.browser_type.launch_persistent_context(folder, **options))


@pytest.fixture(scope="module")
def profile(browser, tmp_path_factory):
    with profile_of(browser, tmp_path_factory.mktemp("profile")) as context:
        yield context


@pytest.fixture
def listeners():
    with Listeners() as listening:
        yield listening


@pytest.fixture
def out(tmp_path, listeners):
    """A site with one page, which tries every way out and then says whether it can read the site."""
    pry = """<script>const denied = (f) => { try { f() } catch { return true } };
    const tries = [() => parent.document, () => top.document, () => document.cookie];
    console.log(`caged ${tries.every(denied)}`)</script>"""
    run = report({"a": 1}, cases=1, bench={"format": "scene"})
    run = run.but(results=(run.results[0].but(artifacts={"page.html": "artifacts/p"}),))
    files = {"artifacts/p": (listeners.page(WAYS) + pry).encode()}
    site(tmp_path / "site", signed(tmp_path / "run", run, files=files))
    return tmp_path / "site"


@contextmanager
def opened(profile, address):
    """The page's wrapper, in the gallery and on its own, and what the page has said in either."""
    with profile.new_page() as gallery, profile.new_page() as alone:
        windows, said = len(profile.pages), []
        for page in gallery, alone:
            page.on("console", lambda message: message.text.startswith("caged") and said.append(message.text))
        gallery.goto(f"{address}gallery.html")
        wrapper = gallery.eval_on_selector(".play", "link => link.href")
        gallery.click(".play")
        alone.goto(wrapper)
        yield [gallery.frame_locator("dialog iframe"), alone], said
        assert (len(profile.pages), alone.url) == (windows, wrapper)


def wait_for_both(wrappers, said):
    wait_until(lambda: wrappers[1].title() and len(said) == 2)
    assert said == ["caged true"] * 2


def test_the_listeners_hear_a_page_that_is_not_caged(tmp_path, profile, listeners):
    # The others would end the page, or hold up its scripts.
    ways = WAYS.keys() - {"top", "navigation", "refresh", "link", "style", "udp from a frame with the guard"}
    with profile.new_page() as page:
        (tmp_path / "bare.html").write_text(listeners.page(sorted(ways)))
        page.goto((tmp_path / "bare.html").as_uri(), wait_until="commit")
        listeners.listen(120, until=ways)
        assert listeners.connected == ways


def test_a_served_page_runs_and_reaches_neither_the_network_nor_the_site(profile, out, listeners, serve):
    with opened(profile, serve(out).url) as (wrappers, said):
        wait_for_both(wrappers, said)
        listeners.listen(2)
    assert listeners.connected == set()


def assert_held_back(wrappers, said, listeners):
    for wrapper in wrappers:
        wrapper.get_by_text("can open a connection to a host of its choice").wait_for()
    listeners.listen(1)
    assert [wrapper.locator("iframe").count() for wrapper in wrappers] == [0, 0]
    assert (said, listeners.connected) == ([], set())


def test_from_a_file_a_page_runs_only_on_request_and_even_then_sends_nothing(profile, out, listeners):
    with opened(profile, f"{out.as_uri()}/") as (wrappers, said):
        assert_held_back(wrappers, said, listeners)
        for wrapper in wrappers:
            wrapper.get_by_text("Run it anyway").click()
        wait_for_both(wrappers, said)
        listeners.listen(2)
    assert not listeners.spoke
    assert listeners.connected <= CONNECTS_AHEAD


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Connection-Allowlist-Report-Only": HEADERS["Connection-Allowlist"]},
        {"Connection-Allowlist": '("http://127.0.0.1:*/*"); report-to=player'},
    ],
    ids=["plain", "only reporting", "lax"],
)
def test_a_host_without_our_header_runs_no_page(profile, out, listeners, headers):
    class Host(SimpleHTTPRequestHandler):
        def end_headers(self):
            for header in headers.items() if self.path.startswith("/runs/") else ():
                self.send_header(*header)
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=out)) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        try:
            with opened(profile, f"http://127.0.0.1:{host.server_port}/") as (wrappers, said):
                assert_held_back(wrappers, said, listeners)
        finally:
            host.shutdown()


def test_a_browser_that_ignores_the_header_runs_no_page(browser, tmp_path, out, listeners, serve):
    older = profile_of(browser, tmp_path / "profile", "--disable-features=ConnectionAllowlists,MediaRouter")
    with older, opened(older, serve(out).url) as (wrappers, said):
        assert_held_back(wrappers, said, listeners)


def test_an_ordinary_page_works_in_the_cage(tmp_path, page):
    source = """<!doctype html><html><body onload="note('load')"><p id=log>é</p>
    <button onclick="note(this.tagName);
      this.outerHTML = `<a href='#' onclick='note(event.type)'>more</a>`">go</button>
    <script>const note = (word) => log.append(` ${word}`); localStorage.setItem('best', 7)</script>
    <script type="x-shader">not script</script>
    <script>note(localStorage.getItem('best'));
      addEventListener('DOMContentLoaded', () => note('ready'))</script>
    <script type=module>log.title = 'module'</script></body></html>"""
    (tmp_path / "page.html").write_bytes(caged(source.encode(), None))
    page.goto((tmp_path / "page.html").as_uri())
    page.click("text=Run it anyway")
    frame = page.frame_locator("iframe")
    frame.locator("#log", has_text="load").wait_for()
    frame.locator("button").click()
    frame.locator("a").click()
    assert frame.locator("#log[title=module]").inner_text() == "é 7 ready load BUTTON click"
