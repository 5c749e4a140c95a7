"""Every step of an attempt, in the Agent Trajectory Interchange Format (ATIF)."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import reduce
from operator import add
from typing import Any, Literal, NamedTuple

from pytest_alicebench.calls.chat import Message, Reply, ToolCall
from pytest_alicebench.records import Attempt, plain, total
from pytest_alicebench.solvers import Identity

VERSION = "ATIF-v1.8"
# Of a tool call's arguments. A record that is nested much deeper cannot be stored and read back.
MOST_DEPTH = 50


class Observation(NamedTuple):
    """What a tool call gave. `failed` is None where the agent's API does not say."""

    output: str
    failed: bool | None = None


class Trajectory:
    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.steps: list[dict[str, Any]] = []
        self.replies: list[Reply] = []
        # The results of the step that made each call that has no result yet.
        self.awaited: dict[str, list[dict[str, Any]]] = {}

    def told(self, source: Literal["system", "user"], text: str) -> None:
        # A request that was turned down may come again.
        if text and not (
            self.steps and (self.steps[-1]["source"], self.steps[-1]["message"]) == (source, text)
        ):
            self._step(source, text)

    def acted(self, message: Message) -> dict[str, Any]:
        step = self._step("agent", message.text)
        if thought := "\n".join(block.get("thinking", "") for block in message.thinking).strip():
            step["reasoning_content"] = thought
        if message.tool_calls:
            step["tool_calls"] = [
                {
                    "tool_call_id": call.id,
                    "function_name": call.name,
                    "arguments": _arguments(call),
                }
                for call in message.tool_calls
            ]
            results: list[dict[str, Any]] = []
            step["observation"] = {"results": results}
            self.awaited |= {call.id: results for call in message.tool_calls}
        return step

    def replied(self, reply: Reply) -> None:
        self.replies.append(reply)
        self.acted(reply.message)["metrics"] = _metrics([reply])

    def observed(self, call_id: str, observation: Observation) -> None:
        """Record a call's result, unless it has one: each request repeats the earlier ones."""
        if (results := self.awaited.pop(call_id, None)) is not None:
            extra = {} if observation.failed is None else {"extra": {"failed": observation.failed}}
            results.append({"source_call_id": call_id, "content": observation.output, **extra})

    def onto(self, attempt: Attempt) -> Attempt:
        """The attempt with these steps, and the tools that they used."""
        identity = self.identity
        agent = {"name": identity.kind, "version": identity.version or "unknown"}
        if model := identity.settings.get("model"):
            agent["model_name"] = model
        totals = {f"total_{name}": value for name, value in _metrics(self.replies).items()}
        document = {
            "schema_version": VERSION,
            "agent": agent,
            "steps": self.steps,
            "final_metrics": totals | {"total_steps": len(self.steps)},
        }
        names = (call["function_name"] for step in self.steps for call in step.get("tool_calls", ()))
        return attempt.but(
            trajectory=plain(document), tools_used=tuple(dict.fromkeys([*attempt.tools_used, *names]))
        )

    def attempt(self) -> Attempt:
        """The attempt of an agent whose every model call is here."""
        replies = self.replies
        usages = [reply.usage for reply in replies if reply.usage]
        return self.onto(
            Attempt(
                text=replies[-1].text if replies else "",
                truncated=bool(replies) and replies[-1].truncated,
                usage=reduce(add, usages) if usages else None,
                cost_usd=total(reply.cost_usd for reply in replies),
                meta={"steps": len(replies)},
            )
        )

    def _step(self, source: str, text: str) -> dict[str, Any]:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.steps.append(
            {"step_id": len(self.steps) + 1, "timestamp": now, "source": source, "message": text}
        )
        return self.steps[-1]


def _arguments(call: ToolCall) -> dict[str, Any]:
    """Some tools take free text, and models write broken JSON."""
    parsed = call.parsed
    level: list[Any] = [parsed]
    for _ in range(MOST_DEPTH):
        groups = (
            one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list)
        )
        level = [item for group in groups for item in group]
    return {"input": call.arguments} if parsed is None or level else parsed


def _metrics(replies: Sequence[Reply]) -> dict[str, float]:
    """A sum is left out if one of its parts is unknown."""
    metrics: dict[str, float] = {}
    usages = [reply.usage for reply in replies if reply.usage]
    if usages and len(usages) == len(replies):
        usage = reduce(add, usages)
        metrics["prompt_tokens"], metrics["completion_tokens"] = usage.input_tokens, usage.output_tokens
        metrics["cached_tokens"] = usage.cached_tokens
    if replies and (cost := total(reply.cost_usd for reply in replies)) is not None:
        metrics["cost_usd"] = cost
    return metrics
