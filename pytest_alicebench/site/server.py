"""Serves a built site: its own files and no others."""

import base64
import hmac
import ipaddress
import mimetypes
import re
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pytest_alicebench.errors import BadInput
from pytest_alicebench.site import player
from pytest_alicebench.site.folder import own_files

HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
    "Accept-Ranges": "bytes",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_exposure(host: str, password: str | None) -> None:
    if not (password or is_loopback(host)):
        raise BadInput(f"serving on {host!r} needs a password; set ALICEBENCH_SITE_PASSWORD")


class Server(ThreadingHTTPServer):
    def __init__(self, site: Path, host: str, port: int, password: str | None) -> None:
        check_exposure(host, password)
        self.files = {f"/{name}": site / name for name in own_files(site.resolve())}
        self.password = password
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), Handler)
        except OSError as error:
            raise BadInput(
                f"cannot serve on {host}:{port} ({error}); give another --host or --port"
            ) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/"


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def handle(self) -> None:
        with suppress(ConnectionError):  # Browsers hang up on a clip whenever they have enough of it.
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        file = self.server.files.get("/index.html" if path == "/" else path)
        host = re.sub(r":\d+$", "", self.headers.get("Host", "")).strip("[]")
        if self.server.password and not self.knows(self.server.password):
            self.answer(HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": 'Basic realm="alicebench"'})
        elif not (self.server.password or is_loopback(host)):
            # Any web page can point a name of its own at loopback.
            self.answer(HTTPStatus.FORBIDDEN, {})
        elif file and file.is_file():
            self.send_file(file)
        else:
            self.answer(HTTPStatus.NOT_FOUND, {})

    do_HEAD = do_GET

    def knows(self, password: str) -> bool:
        try:
            given = base64.b64decode(self.headers.get("Authorization", "").partition(" ")[2])
        except ValueError:
            return False
        return hmac.compare_digest(given.partition(b":")[2], password.encode())

    def send_file(self, file: Path) -> None:
        content, kind = file.read_bytes(), mimetypes.guess_type(file)[0] or "application/octet-stream"
        headers = {"Content-Type": kind + "; charset=utf-8" * kind.startswith("text/")}
        if self.path.startswith("/runs/"):
            headers |= player.HEADERS
        # Browsers seek in a clip by asking for a part of it.
        part = re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", self.headers.get("Range", ""))
        if part and (piece := content[int(part[1]) : int(part[2] or len(content)) + 1]):
            headers["Content-Range"] = f"bytes {part[1]}-{int(part[1]) + len(piece) - 1}/{len(content)}"
            self.answer(HTTPStatus.PARTIAL_CONTENT, headers, piece)
        else:
            self.answer(HTTPStatus.OK, headers, content)

    def answer(self, status: HTTPStatus, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (HEADERS | headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
