import time
import uuid
from contextlib import ExitStack, closing

import psutil
import pytest

from pytest_alicebench.errors import NotRun
from pytest_alicebench.sandboxes import Environment, Limits
from pytest_alicebench.sandboxes.choice import choose


@pytest.fixture(params=["bwrap", "docker"])
def backend(request, require):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    try:
        return choose(request.param)
    except NotRun as error:
        require(False, str(error))


@pytest.fixture
def opened(backend):
    """Opens sandboxes from the fields of `Environment` and `Limits`, and closes them after the test."""
    with ExitStack() as stack:

        def open_one(**fields):
            limits = {name: fields.pop(name) for name in Limits.model_fields if name in fields}
            environment = Environment(limits=Limits(**{"wall_s": 120, **limits}), **fields)
            return stack.enter_context(closing(backend.open(environment)))

        yield open_one


@pytest.fixture
def sandbox(opened):
    return opened()


class Sleeper:
    """A `sleep` that the host can recognise by its argument."""

    def __init__(self):
        self.seconds = f"300.{uuid.uuid4().int}"
        self.command = f"sleep {self.seconds}"

    def count(self):
        return sum(one.info["cmdline"] == ["sleep", self.seconds] for one in psutil.process_iter(["cmdline"]))

    def reaches(self, count):
        deadline = time.monotonic() + 60
        while self.count() != count and time.monotonic() < deadline:
            time.sleep(0.01)
        return self.count() == count


@pytest.fixture
def sleeper():
    return Sleeper()
