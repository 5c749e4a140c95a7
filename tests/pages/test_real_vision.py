"""Opt-in, like the other real-model test. So small a model proves the wire path, not the judging."""

import json

from pytest_alicebench import config
from pytest_alicebench.calls.chat import Chat, Image, Message
from pytest_alicebench.money.wallet import Wallet
from tests.pages.samples import UI
from tests.solvers.test_real_model import real_server  # noqa: F401

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def test_a_real_vision_model_is_shown_the_page(real_server, renderer, project):  # noqa: F811
    project.config(
        f'judge = "smol"\n[tool.alicebench.solvers.smol]\nkind = "openai"\nmodel = "{MODEL}"\n'
        f'base_url = "{real_server}"\nprice = [0, 0]\ntemperature = 0\nmax_tokens = 60\n'
        "stall_s = 1200"
    )
    run = project.pytest(UI, "-m", "ui and full", "-k", "analog-clock", timeout=3000)
    [result], members = run.results, run.members()
    print(result["outcome"], result["reason"], result["checks"])
    if result["outcome"] == "error":
        # A model that cannot write the verdict's form must yield no score.
        assert "no readable verdict" in result["reason"]
        said = json.loads(members[result["artifacts"]["unreadable-verdicts.json"]])
        assert len(said) == 3
        assert all(said)
    else:
        assert 0 <= result["checks"]["visual"] <= 100

    wallet = Wallet(config.load(project.path), "test")
    still = Image(data=members[result["artifacts"]["still.png"]])
    question = Message(role="user", text="What object is this? Answer briefly.", images=(still,))
    answer = wallet.judges[0].complete(Chat(messages=(question,)), wallet).message.text
    print(answer)
    assert "clock" in answer.lower()
