"""A sandboxed agent's only way out: one model, at one provider, with every call billed and recorded.

The key stays here. A reply is passed on only when it is whole, so a broken stream can be retried.
"""

import json
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx2

from pytest_alicebench.agents import apis
from pytest_alicebench.agents.apis import CHAT, MESSAGES, RESPONSES, Api
from pytest_alicebench.agents.server import Request, Response, Server, refusal
from pytest_alicebench.agents.vetting import Refused, vetted
from pytest_alicebench.agents.work import OutOf, Work
from pytest_alicebench.calls import Account
from pytest_alicebench.calls.chat import Reply
from pytest_alicebench.calls.events import END, events
from pytest_alicebench.calls.failures import Failure
from pytest_alicebench.errors import Fault
from pytest_alicebench.sandboxes.leftovers import scratch
from pytest_alicebench.secrets import MASK

if TYPE_CHECKING:
    from pytest_alicebench.money.purse import Bill
    from pytest_alicebench.solvers.model import Model

# The agent's headers that say how to read its request.
HEADERS = ("anthropic-beta", "anthropic-version", "x-openai-internal-codex-responses-lite", "session-id")


def variables(model: "Model", url: str, token: str, address: str = "BASE_URL") -> dict[str, str]:
    """Those that lead the vendor's SDK to a gateway at this address."""
    vendor, path = ("ANTHROPIC", "") if model.options.kind == "anthropic" else ("OPENAI", "/v1")
    return {f"{vendor}_{address}": url + path, f"{vendor}_API_KEY": token}


class Gateway:
    """Listens on the Unix socket `socket` for the holder of `token`. It may outlive many attempts."""

    def __init__(self, model: "Model", allow_fields: Collection[str] = ()) -> None:
        self.model, self.allow_fields = model, allow_fields
        spoken = [MESSAGES] if model.dialect.path == MESSAGES.path else [CHAT, RESPONSES]
        self.routes = {"/v1" + api.path.removeprefix("/v1"): api for api in spoken}
        self.work: Work | None = None
        self.changed = threading.Condition()
        self.answering = 0
        # The sandbox's user must be able to open the socket. The folder keeps the host's other users out.
        self.folder = scratch()
        self.socket = Path(self.folder.name, "gateway.sock")
        self.server = Server(self.socket, self.answer)
        self.socket.chmod(0o666)
        self.token = self.server.token

    def close(self) -> None:
        self.server.close()
        self.folder.cleanup()

    @contextmanager
    def serving(self, work: Work) -> Iterator[None]:
        """Forward calls as steps of this work. At the end, wait until they are all paid for."""
        self.work = work
        try:
            yield
        finally:
            self.work = None
        with self.changed:
            self.changed.wait_for(lambda: not self.answering)

    def answer(self, request: Request) -> Response:
        if request.method != "POST" or not (api := self.routes.get(request.path)):
            return refusal(404, f"the gateway serves only POST {', '.join(self.routes)}")
        with self.changed:
            if not (work := self.work):
                return refusal(400, "no attempt is running")
            self.answering += 1
        try:
            return self.attend(request, api, work)
        finally:
            with self.changed:
                self.answering -= 1
                self.changed.notify_all()

    def attend(self, request: Request, api: Api, work: Work) -> Response:
        """Every failure is a 400, which no client retries: the retrying has been done here."""
        call = None
        try:
            body, ceiling = vetted(request.body, api, self.model, self.allow_fields)
            with work.changed:
                items = apis.conversation(body)
                for call_id, observation in dict(apis.observations(items)).items():
                    work.trajectory.observed(call_id, observation)
                work.trajectory.told("user", apis.question(items))
            headers = {name: request.headers[name] for name in HEADERS if name in request.headers}
            call = Call(self.model, api, body, headers, ceiling)
            work.step(call.make)
            return call.response
        except OutOf as limit:
            return refusal(400, f"this attempt has reached its limit: {limit}")
        except Refused as error:
            work.setback = Fault(f"the gateway refused a request of {self.model.identity.name}: {error}")
            return refusal(400, str(error))
        except Exception as error:
            if call and call.rejection:
                work.setback = error
                return refusal(400, self.without_keys(call.rejection))
            work.failure = work.failure or error
            return refusal(400, "the model cannot be called any more")

    def without_keys(self, text: str) -> str:
        """Providers and proxies quote the key in their errors."""
        options = self.model.options
        for value in (options.api_key or "", *options.headers.values()):
            if len(key := value.rpartition(" ")[2]) >= 8:
                text = text.replace(key, MASK)
        return text


class Call:
    """One request on its way to the provider, with its retries."""

    response: Response

    def __init__(
        self, model: "Model", api: Api, body: dict[str, Any], headers: dict[str, str], ceiling: float | None
    ) -> None:
        self.model, self.api, self.body, self.ceiling = model, api, body, ceiling
        self.headers = headers
        # What the provider had against this very request.
        self.rejection: str | None = None

    def make(self, account: Account) -> Reply:
        model = self.model
        return model.endpoint.retrying(account, lambda: account.bill(model.identity, self.ceiling), self.send)

    def send(self, bill: "Bill") -> Reply:
        try:
            return self.model.send(self.body, bill, self.read, self.api.path, self.headers)
        except Failure as failure:
            self.rejection = failure.message if failure.kind == "rejected" else None
            raise

    def read(self, response: httpx2.Response) -> Reply:
        seen = list(events(response))
        reply = (apis.read_responses if self.api is RESPONSES else self.model.dialect.read)(seen)
        kind = response.headers.get("content-type", "")
        self.response = self.worded([event for event in seen if event is not END], kind)
        return reply

    def worded(self, seen: list[Any], kind: str) -> Response:
        if "text/event-stream" not in kind:
            return Response(200, json.dumps(seen[0]))
        if self.api is CHAT:
            lines = [f"data: {data}\n\n" for data in (*map(json.dumps, seen), "[DONE]")]
        else:
            lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in seen]
        return Response(200, "".join(lines), "text/event-stream")
