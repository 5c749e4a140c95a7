import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pytest_alicebench.pages.scene import Limits, Scene
from tests.pages.samples import Listener, moving
from tests.project import wait_until

pytestmark = pytest.mark.usefixtures("renderer")
pytest.importorskip("playwright")
psutil = pytest.importorskip("psutil")

from pytest_alicebench.pages import chromium, pictures, programs, studio  # noqa: E402
from pytest_alicebench.pages.watch import Overrun  # noqa: E402

RESTLESS = moving(
    more="""<svg><circle r="30" cy="50"><animate attributeName="cx" to="300" dur="1s"/></circle></svg>
<p id="log" style="transition: color 0.3s; overflow-wrap: anywhere"></p><canvas id="gl"></canvas>
<input autofocus>
<script>
const say = (...values) => log.append(values.join(" "), " "), pen = gl.getContext("webgl");
const analyser = new AudioContext().createAnalyser(), levels = new Uint8Array(4);
setInterval(() => say(Math.random(), Date.now(), new Date().getMilliseconds(), performance.now()), 110);
setInterval(() => say(crypto.randomUUID(), (analyser.getByteFrequencyData(levels), levels)), 290);
setInterval(() => say(new Intl.DateTimeFormat("en", { timeStyle: "full" }).format(), Date()), 400);
setTimeout(() => (log.style.color = "red"), 200);
log.ontransitionend = (event) => say("ended", event.timeStamp);
(async () => { for (;;) await new Promise((done) => setTimeout(done, 170)), say("woke") })();
(function draw(t) {
  pen.clearColor(t / 1000, 0, 1, 1); pen.clear(pen.COLOR_BUFFER_BIT); requestAnimationFrame(draw);
})(0);
</script>"""
)
ROUTES = """<link rel="preconnect" href="http://{tcp}"><link rel="dns-prefetch" href="//{tcp}">
<link rel="prefetch" href="http://{tcp}/a"><img src="http://{tcp}/b"><iframe src="http://{tcp}/c"></iframe>
<script type="speculationrules">{{"prefetch": [{{"urls": ["http://{tcp}/d"]}}]}}</script>
<form id="form" action="http://{tcp}/e" target="_blank"></form>
<a id="link" href="http://{tcp}/f" target="_blank"></a>
<script>
const url = "http://{tcp}/g", source = (code) => URL.createObjectURL(new Blob([code]));
const call = async (scope) => {{
  const iceServers = [{{ urls: ["stun:{udp}", "turn:{tcp}?transport=tcp"], username: "a", credential: "b" }}];
  const peer = (window.kept = new scope.RTCPeerConnection({{ iceServers }}));
  peer.createDataChannel("a");
  await peer.setLocalDescription();
}};
[
  () => fetch(url), () => new WebSocket("ws://{tcp}"), () => new EventSource(url), () => import(url),
  () => navigator.sendBeacon(url, "a"), () => new WebTransport("https://{udp}").ready,
  () => new Worker(source(`fetch("${{url}}")`)), () => new SharedWorker(source(`fetch("${{url}}")`)),
  () => call(window), () => call(document.body.appendChild(document.createElement("iframe")).contentWindow),
  () => open(url), () => link.click(), () => form.submit(),
].forEach(async (route) => {{ try {{ await route() }} catch {{}} }});
</script>"""


def film(html, **limits):
    return studio.STUDIO.film(html, Scene(seconds=1), Limits(**limits)).played


def test_a_page_that_paints_red_on_its_third_frame_is_captured_red():
    take = film("""<canvas id="c" style="position: fixed; inset: 0; width: 100%; height: 100%"></canvas>
        <script>let frames = 0, pen = c.getContext("2d"); pen.fillStyle = "red";
        requestAnimationFrame(function draw() {
          ++frames == 3 ? pen.fillRect(0, 0, 300, 150) : requestAnimationFrame(draw) })</script>""")
    assert pictures.decode(take.still).getcolors() == [(1280 * 720, (255, 0, 0))]


def test_frames_repeat_exactly_under_load_and_from_any_thread():
    calm = film(RESTLESS)
    assert (calm.errors, calm.blocked, len(set(calm.frames.values()))) == ([], [], 15)
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        with ThreadPoolExecutor(1) as pool:
            loaded = pool.submit(film, RESTLESS).result()
        movie = pictures.clip(list(loaded.frames.values()))
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    assert loaded.still == calm.still
    assert movie == pictures.clip(list(calm.frames.values()))


def test_css_animations_keep_the_scenes_time():
    still = pictures.decode(film(moving("red").replace("slide 2s", "slide 2s linear")).still)
    red = [x for x in range(1280) if still.getpixel((x, 100)) == (255, 0, 0)]
    assert (red[0], red[-1]) == (8 + 450, 8 + 450 + 199)


def test_a_page_reaches_no_listener_and_no_file_and_stays_on_show(tmp_path):
    (secret := tmp_path / "secret.js").write_text("console.error('the file was read')")
    with Listener() as listener:
        routes = ROUTES.format(tcp=listener.tcp, udp=listener.udp)
        leaving = f"""<script src="{secret.as_uri()}"></script><script>
            setTimeout(() => (location = "{secret.as_uri()}"), 100); location = url;
            setTimeout(() => (location = url), 200); setTimeout(() => location.reload(), 300)</script>"""
        take = film(moving(more=routes + leaving))
        assert listener.heard() == set()
    assert take.blocked
    assert "the file was read" not in take.errors
    assert not pictures.blank(take.still)


def test_the_browsers_flags_alone_close_every_route():
    """With no policy, interception or stage, as if a page had slipped past all three."""
    from playwright.sync_api import sync_playwright

    def heard(flags, enough):
        with Listener() as listener, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=programs.chromium(), args=flags)
            page = browser.new_page()
            page.set_content(ROUTES.format(tcp=listener.tcp, udp=listener.udp), wait_until="commit")
            wait_until(lambda: enough(page, listener))
            browser.close()
            return listener.heard()

    gathered = "window.kept?.iceGatheringState == 'complete'"
    resolving = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-features=WebRtcHideLocalIpsWithMdns",
    ]
    assert heard(resolving, lambda page, on: page.evaluate("true") and len(on.heard()) == 2) == {"tcp", "udp"}
    assert heard(list(chromium.OFFLINE), lambda page, on: page.evaluate(gathered)) == set()


def test_allowed_hosts_and_storage_cost_a_page_nothing_and_nothing_is_kept():
    page = moving(
        more="""<link rel="stylesheet" href="https://fonts.invalid/css2?family=Inter"><script>
        if (localStorage.best) throw Error("kept"); localStorage.best = 1; alert("hi")</script>"""
    )
    takes = [film(page, allow=["fonts.invalid"]) for _ in range(2)]
    assert [(take.errors, take.blocked) for take in takes] == [([], [])] * 2


def test_a_number_is_read_as_an_element_shows_it():
    shown = {"Score: 1,250": 1250, "-1": -1, "\u22122 °C": -2, "0.5.": 0.5, "LEVEL-3": 3, "none": None}
    page = "".join(f'<p id="n{n}">{text}</p>' for n, text in enumerate(shown))
    script = [{"at": 0, "expect": text, "read": f"#n{n}", "to_be": "more"} for n, text in enumerate(shown)]
    take = studio.STUDIO.film(page, Scene(seconds=1, script=script), Limits()).played
    assert {step.expect: value for step, value in take.readings.items()} == shown


def test_a_memory_bomb_costs_only_its_own_page():
    bomb = "<script>const kept = []; for (;;) kept.push(new Uint8Array(2 ** 24).fill(1))</script>"
    with pytest.raises(Overrun, match="more than 512 MB"):
        film(bomb, memory_mb=512)
    assert not pictures.blank(film(moving()).still)


FILMING = """
from pytest_alicebench.pages.scene import Limits, Scene
from pytest_alicebench.pages.studio import STUDIO
STUDIO.film("", Scene(seconds=1), Limits())
print(STUDIO.chromium.process.pid, flush=True)
input()
"""


@pytest.mark.parametrize("killed", [False, True], ids=["ended", "killed"])
def test_a_browser_leaves_no_process_and_no_folder(killed):
    # Not `tmp_path`, which is too long for the socket that Chromium makes in it.
    with tempfile.TemporaryDirectory() as folder:
        options = {"env": os.environ | {"TMPDIR": folder}, "text": True, "start_new_session": True}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", FILMING], **options, **pipes) as process:
            browser = psutil.Process(int(process.stdout.readline()))
            family = [browser, *browser.children(recursive=True)]
            assert any(Path(folder).iterdir())
            if killed:
                os.killpg(browser.pid, signal.SIGKILL)
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.communicate("\n")
        wait_until(lambda: all(map(ended, family)))
        if killed:
            later = "from pytest_alicebench.sandboxes.leftovers import prefix; prefix()"
            subprocess.run([sys.executable, "-c", later], check=True, **options)
        assert list(Path(folder).iterdir()) == []


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
