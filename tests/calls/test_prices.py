import pytest

from pytest_alicebench.calls.chat import Chat, Image, Message
from pytest_alicebench.errors import BadInput, NotRun
from tests.model_server import Say

THOUSAND = Say("ok", input_tokens=1000, output_tokens=1000)


@pytest.mark.parametrize(
    ("model", "configured", "given", "reported", "cost", "source"),
    [
        ("gpt-4o", [1, 1], (5, 50), 0.5, 0.5, "provider"),
        ("gpt-4o", [1, 1], (5, 50), None, 0.002, "config"),
        ("gpt-4o", None, None, None, 0.0125, "genai-prices 0."),
        ("gpt-4o", None, (1, 1), None, 0.0125, "genai-prices 0."),
        ("gpt-4o", None, (5, 50), None, 0.055, "--alice-price"),
        ("gpt-4o", None, (0, 0), None, 0, "--alice-price"),
        ("unheard-of", None, (1, 2), None, 0.003, "--alice-price"),
        ("unheard-of", None, None, None, None, ""),
    ],
)
def test_the_order_of_prices(server, caller, model, configured, given, reported, cost, source):
    server.script = Say("ok", input_tokens=1000, output_tokens=1000, more_usage={"cost": reported})
    reply = caller(model=model, price=configured, settings={"price": given}).say()
    assert reply.cost_usd == pytest.approx(cost)
    assert (reply.priced_by or "").startswith(source)


def test_a_free_local_solver_does_not_make_the_vendors_own_model_free(caller):
    # Nothing is sent: the price is known before any call.
    model = caller(model="gpt-4o", base_url="https://api.openai.com/v1", settings={"price": (0, 0)})
    assert model.judges[0].identity.price == (2.5, 10)


def test_cached_tokens_are_charged_at_their_own_price(server, caller):
    server.script = Say("ok", input_tokens=1_000_000, cached_tokens=800_000, output_tokens=0)
    assert caller(price=[1, 5], cached_price=0.1).say().cost_usd == pytest.approx(0.28)


def test_the_table_prices_cache_reads_and_both_kinds_of_write(server, caller):
    long = {"cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    counts = {"input_tokens": 10_000, "cached_tokens": 6000, "cache_write_tokens": 3000, "output_tokens": 100}
    server.script = Say("ok", more_usage=long, **counts)
    expected = (1000 * 3 + 6000 * 0.3 + 2000 * 3.75 + 1000 * 6 + 100 * 15) / 1e6
    assert caller("anthropic", model="claude-sonnet-4-6").say().cost_usd == pytest.approx(expected)


def test_openrouter_with_the_users_own_key_counts_both_bills(server, caller):
    usage = {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}
    server.script = Say("ok", more_usage=usage)
    assert caller("openrouter").say().cost_usd == pytest.approx(0.21)


def test_a_reply_without_usage_costs_an_unknown_amount(server, caller):
    server.script = Say("ok", input_tokens=None)
    model = caller(price=[1, 1])
    assert (model.say().cost_usd, model.cost_usd) == (None, None)
    assert model.purse.committed > 0


def test_the_ceiling_covers_the_dearest_reply_and_does_not_count_an_images_bytes(server, caller):
    server.script = Say("ok", input_tokens=19_000, cache_write_tokens=19_000, output_tokens=50)
    model = caller("anthropic", model="claude-sonnet-4-6", max_tokens=50)
    model.say(Chat(messages=(Message(role="user", text="界" * 1000, images=(Image(data=bytes(10**6)),)),)))
    [charge] = model.charges
    assert charge.cost <= charge.ceiling < 1.1 * charge.cost


def test_a_command_is_under_the_gate_the_budget_and_the_daily_limit(server, caller, midday):
    server.script = THOUSAND
    priced = {"price": [0, 1000], "max_tokens": 1000}
    with pytest.raises(BadInput, match="needs approval"):
        caller(**priced).permit(calls=2, tokens=10)
    with pytest.raises(BadInput, match="unknown"):
        caller(settings={"budget": 5}).permit(calls=1, tokens=10)
    for limit, message in ({"budget": 1.5}, "budget"), ({"daily_limit_usd": 2.5}, "daily limit"):
        model = caller(settings=limit, **priced)
        model.say()
        with pytest.raises(NotRun, match=message):
            model.say()
    assert len(server.requests) == 2
