import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.swe import logs
from pytest_alicebench.swe.resolution import END, EXIT_CODE, START, resolve


def log_of(*lines, status=0):
    return "\n".join([f"+ : '{START}'", *lines, f"+ : '{END}'", f"{EXIT_CODE}: {status}", ""])


def outcome(*lines, fix=(), keep=(), status=0, parser="parse_log_astropy"):
    return resolve(log_of(*lines, status=status), parser, fix, keep)


@pytest.mark.parametrize("parser", ["pytest", "parse_log_astropy"])
def test_an_id_with_spaces_is_parsed_whole(parser):
    log = "PASSED t.py::f[a b]\nFAILED t.py::f[a c] - assert 1 == 2"
    assert logs.statuses(parser, log) == {"t.py::f[a b]": "PASSED", "t.py::f[a c]": "FAILED"}


def test_our_own_parser_keeps_dashes_and_drops_reasons():
    log = """t.py::s SKIPPED (no network)   [ 50%]
SKIPPED [1] t.py:3: no network
XFAIL t.py::x - known
FAILED t.py::f[1 - 2] - assert [1] == [2]"""
    assert logs.statuses("pytest", log) == {
        "t.py::s": "SKIPPED",
        "t.py::x": "XFAIL",
        "t.py::f[1 - 2]": "FAILED",
    }


def test_a_cut_id_passes_when_all_its_variants_do():
    assert outcome("PASSED t.py::f[a b]", "XFAIL t.py::f[a c]", fix=["t.py::f[a"]).resolved
    assert not outcome("PASSED t.py::f[a b]", "FAILED t.py::f[a c]", fix=["t.py::f[a"]).resolved
    assert not outcome("PASSED t.py::f[a b]", fix=["t.py::f"]).resolved


def test_a_skipped_variant_hides_no_failed_one_in_either_order():
    lines = ["SKIPPED t.py::f[a b]", "FAILED t.py::f[a c]"]
    both = [outcome(*order, keep=["t.py::f[a"]) for order in (lines, lines[::-1])]
    assert [one.resolved for one in both] == [False, False]
    assert [one.official for one in both] == [True, False]


def test_django_tests_keep_their_own_status_around_docstrings_and_noise():
    log = "test_a (m.T)\nChecks x. ... ok\ntest_b (m.T) ... FAIL\ntest_c (m.T) ... a warning\nok\nFAIL:"
    expected = {"Checks x.": "PASSED", "test_b (m.T)": "FAILED", "test_c (m.T)": "PASSED"}
    assert logs.statuses("parse_log_django", log) == expected


def test_a_crash_or_a_skip_fixes_nothing_and_an_expected_failure_does():
    assert outcome(fix=["a"]).invalid == "the log shows no test"
    assert not resolve(f"{START}\nPASSED a\n", "parse_log_pytest", ["a"], []).official
    assert not outcome("SKIPPED a", fix=["a"]).official
    assert not outcome("PASSED b", fix=["a"]).official
    assert outcome("XFAIL a", fix=["a"]).resolved


def test_a_skip_is_no_regression_and_is_listed():
    found = outcome("PASSED a", "SKIPPED b", fix=["a"], keep=["b"])
    assert (found.resolved, found.skipped) == (True, ["b"])


def test_a_failing_status_with_no_failure_in_the_log_is_inconsistent():
    assert "inconsistent" in outcome("PASSED a", fix=["a"], status=1).invalid
    assert outcome("PASSED a", "FAILED unlisted", fix=["a"], status=1).resolved


PIECES = [
    *logs.STATUSES,
    *" \n\r[]-:_",
    " ... ",
    " - ",
    "ok",
    "FAIL:",
    "t.py::",
    "test_a",
    "\x1b[0m",
    START,
    END,
]


@pytest.mark.parametrize("parser", {parser: name for name, parser in logs.PARSERS.items()}.values())
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_no_log_crashes_a_parser_or_resolves_a_test_that_it_does_not_name(parser, text):
    assert not outcome(text, fix=["t.py::test_unnamed"], parser=parser).official


IDS = st.text("ab -[/.:", max_size=8).map("t.py::f[{}]".format)


@given(st.dictionaries(IDS, st.sampled_from(logs.STATUSES)), st.sampled_from(["", " - a [b] - c"]))
def test_our_own_parser_reads_back_any_id_and_status(statuses, why):
    def line(test, status):
        return f"{test} SKIPPED (why) [ 5%]" if status == "SKIPPED" else f"{status} {test}{why}"

    assert logs.statuses("pytest", "\n".join(line(*pair) for pair in statuses.items())) == statuses


def test_a_django_message_that_never_ends_hides_no_later_pass():
    unended = "test_a (m.T) ... Testing against Django installed in x\n" * 50_000
    log = f"{unended}test_b (m.T) ... Internal Server Error: /x/\nok"
    assert logs.statuses("parse_log_django", log) == {"test_b (m.T)": "PASSED"}
