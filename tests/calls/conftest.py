import pytest

from pytest_alicebench.calls.chat import Chat, Message
from pytest_alicebench.config import Settings
from pytest_alicebench.money.wallet import Wallet
from tests.model_server import server

__all__ = ["server"]
HELLO = Chat(messages=(Message(role="user", text="hello"),))


class Caller(Wallet):
    def say(self, chat=HELLO):
        return self.judges[0].complete(chat, self)


@pytest.fixture
def caller(server, tmp_path):
    """A model with these options, and the wallet that pays for it."""

    def make(kind="openai", settings=None, **options):
        table = {"kind": kind, "model": "m", "backoff_s": 0} | options
        return Caller(Settings(root=tmp_path, judge="it", solvers={"it": table}, **settings or {}), "test")

    return make
