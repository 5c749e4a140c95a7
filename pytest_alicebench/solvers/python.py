"""A Python callable, `f(case, sandbox) -> str | Attempt`."""

import inspect
import pkgutil
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pytest_alicebench import solvers
from pytest_alicebench.agents.leash import held
from pytest_alicebench.agents.options import TIME_LIMIT_S, Seconds
from pytest_alicebench.errors import BadInput, Fault
from pytest_alicebench.records import Attempt, Case

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial


class Options(solvers.Options):
    function: str = ""
    time_limit_s: Seconds | None = None


def as_attempt(reply: Any, *, timed: bool = False) -> Attempt:
    if inspect.iscoroutine(reply):
        from pytest_alicebench.solvers.awaiting import awaited, awaited_alone

        reply = awaited_alone(reply) if timed else awaited(reply)
    if isinstance(reply, Attempt):
        # `model_copy` skips validation, and the journal needs clean text.
        return Attempt.model_validate(dict(reply))
    if isinstance(text := getattr(reply, "text", reply), str):
        return Attempt(text=text)
    raise Fault(f"the solver returned {type(reply).__name__}; return a str or an Attempt")


def call(function: Callable[[Any], Any], trial: "Trial", seconds: float | None = None) -> Attempt:
    """Hand the function its sandbox, and stop it at the time limit."""
    workspace = trial.task.environment is not None
    if not (workspace or seconds):  # It may be tied to its thread, and a time limit needs another.
        return as_attempt(function(trial.solver_sandbox()))
    sandbox: Any = trial.sandbox_override or (trial.sandbox if workspace else None)
    deadline = time.monotonic() + (seconds or trial.task.time_limit_s or TIME_LIMIT_S)
    attempt = held(
        sandbox,
        lambda leashed: as_attempt(function(leashed if workspace else sandbox), timed=True),
        lambda: time.monotonic() > deadline,
    )
    return attempt or Attempt(timed_out="time_limit_s")


class Function(solvers.Solver):
    def __init__(self, identity: solvers.Identity, function: Callable[..., Any], options: Options) -> None:
        super().__init__(identity)
        self.function, self.options = function, options

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        return call(lambda sandbox: self.function(case, sandbox), trial, self.options.time_limit_s)


def build(name: str, options: Options) -> solvers.Solver:
    target = options.function or options.target
    try:
        function = pkgutil.resolve_name(target)
    except Exception as error:
        raise BadInput(
            f"cannot load the solver {target!r} ({error!r}); write python:MODULE:FUNCTION"
        ) from None
    if not callable(function):
        raise BadInput(f"the solver {target!r} is not a function; write python:MODULE:FUNCTION")
    settings = {"function": target} | options.model_dump(include={"time_limit_s"}, exclude_none=True)
    return Function(options.identity(name, settings=settings), function, options)
