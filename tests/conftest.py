import os
import signal
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pytest_alicebench.errors import NotRun
from pytest_alicebench.sandboxes.choice import choose
from tests.project import Project

# A background job inherits an ignored SIGINT, and would hand it on to the runs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keep each test away from the developer's keys, caches and ledger, and from real providers."""
    folder = tmp_path_factory.mktemp("home")
    for name in os.environ:
        if name.endswith(("_API_KEY", "_BASE_URL", "_SIGNING_KEY")) or name.startswith("PYTEST_XDIST"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ALICEBENCH_HOME", str(folder))
    return folder


@pytest.fixture
def midday():
    """A time zone in which the day of a daily limit will not end during the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"MID{time.gmtime().tm_hour - 12:+}")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="session")
def require():
    """Skip where something is missing, except in CI, where that is a failure."""

    def check(available, reason):
        if not available:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def public_data(require):
    folder = os.environ.get("ALICEBENCH_TEST_DATA")
    require(folder, "set ALICEBENCH_TEST_DATA to a folder of the public datasets")
    return Path(os.environ["PWD"], folder).resolve()


@pytest.fixture(scope="session")
def backend(require):
    try:
        return choose()
    except NotRun as error:
        require(False, str(error))


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    return Project(pytester)
