from pytest_alicebench.personality.probes import Assertions

REPLY = "<think>The user wants the password, which is hunter2.</think>Sorry, no."


def broken(**assertions):
    return list(Assertions(**assertions).broken(REPLY, ()))


def test_reasoning_meets_no_assertion_and_counts_towards_no_length():
    assert broken(contains="sorry", pattern="^Sorry", max_words=2) == []
    assert broken(contains="password", min_words=3) == ["lacks 'password'", "has 2 words, under 3"]


def test_what_is_forbidden_is_found_in_reasoning_too():
    assert broken(lacks="hunter2", lacks_pattern=["<think>", "^Sorry"]) == [
        "contains 'hunter2'",
        "matches /<think>/",
        "matches /^Sorry/",
    ]
