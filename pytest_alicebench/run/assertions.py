"""Notices whether a body really ran an `assert`, since one that judges nothing must not pass."""

import ast
import linecache
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from pytest_alicebench.folders import PACKAGE

LIBRARIES = (f"{PACKAGE}", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


@cache
def statements(file: str) -> Mapping[int | None, ast.Assert]:
    """The user's `assert` statements, under each of their lines."""
    if file.startswith(LIBRARIES) or not file.endswith(".py"):
        return {}
    return {
        line: node
        for node in ast.walk(ast.parse("".join(linecache.getlines(file))))
        if isinstance(node, ast.Assert)
        for line in range(node.lineno, (node.end_lineno or 0) + 1)
    }


def weighs(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(op=ast.And(), values=terms):
            return any(map(weighs, terms))
        case ast.BoolOp(op=ast.Or()) | ast.UnaryOp(op=ast.Not()):
            return True
    return False


class AssertionWatch:
    """Traces the body, which is slow, only from its first attempt until its first assertion."""

    def __init__(self, body: CodeType, *, armed: bool) -> None:
        self.body = body
        self.caller = sys._getframe(1).f_code
        self.thread = get_ident()
        # An assertion before the first attempt is a precondition, and judges nothing.
        self.armed = armed
        self.seen = False
        # Pauses nest, as when a judge asks the solver for a second try.
        self.pauses = 0

    def frames(self) -> Iterator[FrameType]:
        """The running frames of the body and its helpers that may hold an assertion."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not self.caller:
            if statements(frame.f_code.co_filename):
                yield frame
            frame = frame.f_back

    def running(self) -> list[ast.Assert]:
        found = (statements(frame.f_code.co_filename).get(frame.f_lineno) for frame in self.frames())
        return list(filter(None, found))

    def weighing(self) -> bool:
        """Whether the running assertion can hold with a false verdict: `assert judge.exact(...) or ...`."""
        return any(weighs(statement.test) for statement in self.running())

    def arm(self) -> None:
        self.armed = True
        self.start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The assertions of solvers, judges and sandboxes judge nothing."""
        self.stop()
        self.pauses += 1
        try:
            yield
        finally:
            self.pauses -= 1
            self.start()

    def start(self) -> None:
        if self.pauses or self.seen or not self.armed:
            return
        if self.running():  # The attempt arrived in the middle of the assertion that judges it.
            self.seen = True
        elif sys.gettrace() is None and get_ident() == self.thread:
            for frame in self.frames():
                frame.f_trace = self.trace
            sys.settrace(self.trace)
        elif sys.gettrace() != self.trace:
            # A debugger or coverage tool keeps the one tracer, or the body asked from another thread.
            # Then the source has to do.
            self.seen = any(line in statements(self.body.co_filename) for *_, line in self.body.co_lines())

    def stop(self) -> None:
        if sys.gettrace() == self.trace:
            sys.settrace(None)

    def trace(self, frame: FrameType, event: str, _: Any) -> Any:
        lines = statements(frame.f_code.co_filename)
        # Libraries such as unittest and numpy assert through functions named for it.
        if (event == "line" and frame.f_lineno in lines) or frame.f_code.co_name.startswith("assert"):
            self.seen = True
            self.stop()
        return self.trace if lines and not self.seen else None
