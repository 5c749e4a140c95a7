import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.errors import BadInput
from pytest_alicebench.pages.gate import extract, objection
from pytest_alicebench.pages.scene import Limits
from pytest_alicebench.tasks.scene import read

PAGE = "<!DOCTYPE html>\n<html><body><script>let a = `<b>${1 < 2}</b>`</script></body></html>"


@pytest.mark.parametrize(
    "reply",
    [
        PAGE,
        "\ufeff" + PAGE.replace("\n", "\r\n"),
        f"Here it is:\n```html\n{PAGE}\n```\nOpen it with\n```sh\nopen a.html\n```",
        f"Sure.\n{PAGE}\nEnjoy!",
        f"```html\n<html>draft</html>\n```\nBetter:\n```html\n{PAGE}\n```\nTry\n```html\n<p>this</p>\n```",
        f"```html\n{PAGE}\n```\nTo embed it:\n```html\n<body><iframe src=a.html></iframe></body>\n```",
        f"The <body> of this <html> file has one script.\n{PAGE}",
        f"{PAGE}\nIt needs only that <script></script> element.",
        f"<think>```html\n<html>draft</html>\n```</think>\n```\n{PAGE}",
    ],
)
def test_the_page_is_found_however_the_reply_wraps_it(reply):
    assert extract(reply) == PAGE


@pytest.mark.parametrize(
    "page",
    [
        f"{PAGE}\n<script>go()</script>",
        "<!-- Notes -->\n<html><pre>\n```html\n<b>bold</b>\n```\n</pre></html>",
    ],
)
def test_a_bare_page_is_kept_whole(page):
    assert extract(page) == page


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("", "no HTML"),
        ("I cannot draw.", "no HTML"),
        (f"<think>{PAGE}", "no HTML"),
        ("<html><script>let a = ", "ends inside <script>"),
        ("<html>" + "é" * 300_000, "over the limit of 512 KB"),
        ('<script src="https://cdn.example/three.js"></script>', "loads https://cdn.example/three.js"),
        ("<img src=cat.png>", "loads cat.png"),
        ('<iframe src="file:///notes.txt"></iframe>', "loads file:"),
        ("<style>a { background: URL( 'sky.jpg' ) }</style>", "loads sky.jpg"),
        ('<style>@import "//cdn.example/a.css";</style>', "loads //cdn.example"),
        ('<link href="https://fonts.googleapis.com.example/a.css">', "not self-contained"),
    ],
)
def test_a_refusal_names_its_cause(reply, why):
    assert why in objection(extract(reply), Limits())


@pytest.mark.parametrize(
    "page",
    [
        PAGE,
        '<link href="https://fonts.googleapis.com/css2?family=Inter" rel="stylesheet">',
        '<svg xmlns="http://www.w3.org/2000/svg"><use href="#a" style="fill: url(#b)"/></svg>',
        """<style>/* url(a.png) */ a { mask: url("data:image/svg+xml,<g fill='url(%23a)'/>") }</style>""",
        '<link rel="canonical" href="https://a.invalid/"><map><area href="/away"></map>',
        "<style>@namespace svg url(http://www.w3.org/2000/svg);</style>",
        '<a href="https://example.com">credit</a><script>const url = (a) => a; url("b")</script>',
    ],
)
def test_a_self_contained_page_passes(page):
    assert objection(page, Limits()) is None


PIECES = ["<html>", "</html>", "<![", "<style>", "url(", '"', "```", "\n", "<a href", "&#", ">", "x"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_reply_is_passed_or_refused_with_a_reason(reply):
    assert objection(page := extract(reply), Limits()) or "<" in page


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ('"rubric": []', "line 1: 'rubric' is wrong"),
        ('"rubric": ["a"], "reference": "absent.html"', "line 1: cannot read the reference page"),
        ('"rubric": ["a"], "script": [{"at": 9, "press": "a"}]', "raise `seconds`"),
        ('"rubric": ["a"], "script": [{"at": 1, "tap": "a"}]', "one of press, click or expect"),
        (
            '"rubric": ["a"], "script": [{"at": 1, "expect": "b", "read": "c", "to_be": "d"}]',
            "'more' or 'less'",
        ),
    ],
)
def test_a_wrong_scene_is_refused_with_its_line(tmp_path, more, why):
    (path := tmp_path / "scenes.jsonl").write_text(f'{{"slug": "a", "prompt": "b", {more}}}')
    with pytest.raises(BadInput, match=why):
        list(read(path, Limits()))
