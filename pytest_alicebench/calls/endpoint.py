"""One HTTP server: its connections, its time limits, and retries that are billed one by one."""

import random
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import httpx2
from pydantic import AfterValidator, Field

from pytest_alicebench import solvers
from pytest_alicebench.calls import Account
from pytest_alicebench.calls.failures import Failure, Kind, refusal
from pytest_alicebench.errors import Fault
from pytest_alicebench.records import digest
from pytest_alicebench.secrets import CREDENTIAL

if TYPE_CHECKING:
    from pytest_alicebench.money.purse import Bill

T = TypeVar("T")
CONNECT_S = 10
LONGEST_WAIT_S = 120
MOST_BYTES = 64_000_000
# After this many calls in a row have used up their retries, the server counts as down.
STRIKES = 3
TRANSIENT: tuple[Kind, ...] = ("unreachable", "rate limit", "busy", "broken", "timeout")

# Loading the certificates is slow, and a hundred threads ask for them at the same moment.
tls, tls_lock = cache(httpx2.create_ssl_context), threading.Lock()


def checked_url(url: str) -> str:
    with suppress(httpx2.InvalidURL):
        if (parsed := httpx2.URL(url)).scheme in ("http", "https") and parsed.host:
            return url
    raise ValueError("write a whole address, such as http://127.0.0.1:8080/v1")


def checked_header(value: str) -> str:
    if not re.fullmatch(r"[ -~]*", value):
        raise ValueError("a header or key may hold only printable ASCII, on one line")
    return value.strip()


def public(url: str) -> str:
    """An address as it may be stored: without a password, or a query that could hold a key."""
    return str(httpx2.URL(url).copy_with(userinfo=b"", query=None))


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", httpx2.URL(url).host))


Url = Annotated[str, AfterValidator(checked_url)]
Header = Annotated[str, AfterValidator(checked_header)]


class Options(solvers.Options):
    headers: dict[str, Header] = Field(default_factory=dict)
    # For one whole call, and for the silence within a streamed one.
    timeout_s: float = Field(default=1200, gt=0)
    stall_s: float | None = Field(default=None, gt=0)
    retries: int = Field(default=4, ge=0, le=20)
    backoff_s: float = Field(default=0.5, ge=0)


class Bounded(httpx2.SyncByteStream):
    """Ends a response that never would. Keep-alive comments defeat a read time-out."""

    def __init__(self, stream: Any, deadline: float) -> None:
        self.stream, self.deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self.stream:
            if time.monotonic() > self.deadline:
                raise Failure("timeout", "the reply took too long; raise timeout_s")
            if (size := size + len(chunk)) > MOST_BYTES:
                raise Failure("rejected", f"the reply is longer than {MOST_BYTES:,} bytes")
            yield chunk

    def close(self) -> None:
        self.stream.close()


class Endpoint:
    def __init__(self, name: str, url: str, options: Options) -> None:
        self.name, self.url, self.options = name, url, options
        # A client scans its whole pool on every request, so each of ours holds a single connection.
        self.idle: list[httpx2.Client] = []
        self.strikes = 0
        self.down: tuple[float, Failure] | None = None

    @property
    def described(self) -> dict[str, str]:
        """For an identity. A query or a header can choose the model but may be private, so it is hashed."""
        pairs = [*httpx2.URL(self.url).params.multi_items(), *self.options.headers.items()]
        routing = sorted(pair for pair in pairs if not CREDENTIAL.search(pair[0]))
        return {"url": public(self.url)} | ({"routing_sha256": digest(routing)} if routing else {})

    def new_client(self) -> httpx2.Client:
        with tls_lock:
            context = tls()
        return httpx2.Client(
            verify=context,
            trust_env=not is_loopback(self.url),
            # Many servers drop an idle connection after 5 s, and a call that races that is lost.
            limits=httpx2.Limits(keepalive_expiry=3),
        )

    @contextmanager
    def open(self, body: Any, headers: Mapping[str, str], url: str = "") -> Iterator[httpx2.Response]:
        """POST a body as JSON, or GET without one. Whatever goes wrong raises `Failure`."""
        try:
            client = self.idle.pop()
        except IndexError:
            client = self.new_client()
        silence = whole = self.options.timeout_s
        # A reply that is not streamed is silent until it is done.
        if body and body.get("stream"):
            silence = min(self.options.stall_s or whole, whole)
        client.timeout, deadline = httpx2.Timeout(silence, connect=CONNECT_S), time.monotonic() + whole
        method = "GET" if body is None else "POST"
        try:
            with client.stream(method, url or self.url, json=body, headers=headers) as response:
                response.stream = Bounded(response.stream, deadline)
                if not response.is_success:
                    response.read()
                    raise refusal(response.status_code, response.text, response.headers)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise Failure("unreachable", f"cannot connect to {public(self.url)} ({error})", True) from None
        except httpx2.TimeoutException:
            raise Failure("timeout", f"nothing arrived for {silence:g} s") from None
        except httpx2.HTTPError as error:
            raise Failure("broken", f"the connection broke ({error})") from None
        finally:
            client.cookies.clear()  # A session must not pass from one attempt to another.
            self.idle.append(client)

    def retrying(
        self,
        account: Account,
        billing: Callable[[], AbstractContextManager["Bill"]],
        call: Callable[["Bill"], T],
        on: Collection[Kind] = TRANSIENT,
    ) -> T:
        """Make the call, which settles its bill, until it succeeds or there is no hope."""
        for tries in count(1):
            if (down := self.down) and time.monotonic() < down[0]:
                raise Fault(f"{self.name}: {down[1].message}")
            with billing() as bill:
                try:
                    result = call(bill)
                    self.strikes, self.down = 0, None
                    return result
                except Failure as error:
                    failure = error
                    if failure.free:
                        bill.settle(0)
            message = f"{self.name}: {failure.message}" + f" (tried {tries} times)" * (tries > 1)
            if failure.kind == "fatal":
                account.halt(message)
            if failure.kind in ("rate limit", "busy", "timeout"):
                account.slow_down()
            if failure.kind not in on or (wait := self.wait(failure, tries)) is None:
                break
            time.sleep(wait)
        raise Fault(message)

    def wait(self, failure: Failure, tries: int) -> float | None:
        """How long until the next try, or None to give up."""
        asked = failure.retry_after
        if tries > self.options.retries or self.strikes >= STRIKES or (asked or 0) > LONGEST_WAIT_S:
            self.strikes += 1
            if failure.kind == "unreachable" and self.strikes >= STRIKES:
                self.down = time.monotonic() + CONNECT_S, failure
            return None
        # Rate limits are counted by the minute, so their waits must add up to one.
        first = self.options.backoff_s * (8 if failure.kind == "rate limit" else 1)
        seconds = min(first * 2 ** (tries - 1), LONGEST_WAIT_S) if asked is None else asked
        return seconds * random.uniform(1, 1.25)
