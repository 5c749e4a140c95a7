"""Lets a worker call the controller's coordinator as if it were local. Calls cross as JSON text."""

import itertools
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from typing import Any, cast, get_type_hints

import pytest
from pydantic import TypeAdapter
from pydantic_core import to_json

from pytest_alicebench import errors
from pytest_alicebench.run.coordinator import Coordinator as Coordinator

# Their callers need no answer.
ONE_WAY = {"announce", "attest", "finish", "offer", "settle", "slow_down", "stop", "store"}
# These never wait for other calls, and are carried out in order.
IN_ORDER = {*ONE_WAY, "exchange"}


@cache
def signature(method: str) -> tuple[list[TypeAdapter[Any]], TypeAdapter[Any]]:
    *parameters, returned = map(TypeAdapter, get_type_hints(getattr(Coordinator, method)).values())
    return parameters, returned


class Remote:
    def __init__(self, channel: Any) -> None:
        self.channel = channel
        self.numbers = itertools.count()
        self.waiting: dict[int, Future[Any]] = {}
        channel.setcallback(self.receive, endmarker=None)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self.call, method)

    def call(self, method: str, *arguments: Any) -> Any:
        number = next(self.numbers)
        request = to_json([number, method, arguments]).decode()
        if method in ONE_WAY:
            return self.channel.send(request)
        reply = self.waiting[number] = Future()
        self.channel.send(request)
        return signature(method)[1].validate_python(reply.result())

    def receive(self, message: str | None) -> None:
        if message is None:
            while self.waiting:
                self.waiting.popitem()[1].set_exception(errors.Fault("the controller has gone"))
            return
        number, error, value = json.loads(message)
        if error:
            self.waiting.pop(number).set_exception(getattr(errors, error)(value))
        else:
            self.waiting.pop(number).set_result(value)


def serve(coordinator: Callable[[], Coordinator], channel: Any, request: str) -> None:
    number, method, arguments = json.loads(request)

    def carry_out() -> None:
        try:
            kinds = signature(method)[0]
            values = [kind.validate_python(value) for kind, value in zip(kinds, arguments, strict=False)]
            reply = [number, None, getattr(coordinator(), method)(*values)]
        except (errors.BadInput, errors.NotRun) as error:
            reply = [number, type(error).__name__, str(error)]
        except Exception as error:
            reply = [number, "Fault", f"the controller failed: {error!r}"]
        if reply[1] and method in IN_ORDER:  # Something went unrecorded, and others may be waiting for it.
            coordinator().stop(str(reply[2]))
        if method not in ONE_WAY:
            with suppress(OSError):  # The worker has died, which the controller learns from xdist.
                channel.send(to_json(reply).decode())

    if method in IN_ORDER:
        carry_out()
    else:  # It may wait for this worker's later calls, so it cannot keep the thread that receives them.
        threading.Thread(target=carry_out, daemon=True).start()


def connect(config: pytest.Config) -> Coordinator:
    if hasattr(config, "workerinput"):
        return cast(Coordinator, Remote(config.workerinput["alicebench"]))
    from pytest_alicebench.run.controller import controller_of

    return controller_of(config).coordinator()
