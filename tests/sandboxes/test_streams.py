import os
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.sandboxes.streams import Capture, exchange


@given(st.lists(st.text("abc", max_size=40)), st.integers(1, 50))
def test_capture_keeps_head_and_tail_however_the_stream_is_cut(chunks, cap):
    capture, whole = Capture(cap), "".join(chunks)
    for chunk in chunks:
        capture.add(chunk.encode())
        assert len(capture.kept) <= 2 * cap
    assert capture.truncated == (len(whole) > cap)
    if capture.truncated:
        head, note, tail = capture.text().split("\n")
        assert (head, tail) == (whole[: cap // 2], whole[cap // 2 - cap :])
        assert note == f"[{len(whole) - cap} bytes of output left out]"
    else:
        assert capture.text() == whole


def test_a_backend_that_never_answers_does_not_hang_the_host():
    ours, theirs = socket.socketpair()
    reader, writer = os.pipe()
    with ours, theirs, os.fdopen(reader), os.fdopen(writer, "wb", 0) as feeder, pytest.raises(TimeoutError):
        exchange(b"so far", feeder, reader, ours.fileno(), Capture(100), 0.1)
