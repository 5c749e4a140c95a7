import threading

import pytest

from pytest_alicebench.errors import NotRun
from pytest_alicebench.pages import programs
from pytest_alicebench.site.server import Server

ONLY_LOOPBACK = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@pytest.fixture(scope="module")
def browser(require):
    try:
        programs.libraries()
        chromium = programs.chromium()
    except NotRun as error:
        require(False, str(error))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=ONLY_LOOPBACK)
        yield browser
        browser.close()


def patient(context):
    context.set_default_timeout(120_000)
    return context


@pytest.fixture
def page(browser):
    with patient(browser.new_context()) as context:
        yield context.new_page()


@pytest.fixture
def serve():
    servers = []

    def start(out, password=None):
        servers.append(server := Server(out, "127.0.0.1", 0, password))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
