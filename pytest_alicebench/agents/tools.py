"""The tools of the built-in agent, which an HTTP agent is offered too."""

import io
from itertools import islice
from typing import Any

from pydantic import Field, ValidationError

from pytest_alicebench.agents.options import ToolOptions
from pytest_alicebench.agents.trajectory import Observation
from pytest_alicebench.calls.chat import Tool, ToolCall
from pytest_alicebench.records import Record
from pytest_alicebench.sandboxes import Sandbox

SHOWN, MOST_LINES = 16_000, 100_000
SHELL = 'command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1"'


class Action(Record):
    """A tool's arguments. Its docstring is what the model reads."""

    def take(self, sandbox: Sandbox, options: ToolOptions) -> Observation:
        raise NotImplementedError


class Bash(Action):
    """Run a command in a new shell in the working directory, and get its output."""

    command: str

    def take(self, sandbox: Sandbox, options: ToolOptions) -> Observation:
        done = sandbox.run(["sh", "-c", SHELL, "sh", self.command], timeout=options.command_timeout_s)
        output = done.output
        if done.limit:
            output += f"\n[this command was stopped at its {done.limit} limit]"
        elif done.exit_code:
            output += f"\n[exit status {done.exit_code}]"
        return Observation(output or "[no output]", bool(done.exit_code or done.limit))


class ReadFile(Action):
    """Read a text file, or some of its lines."""

    path: str
    first_line: int = Field(default=1, ge=1)
    lines: int = Field(default=400, ge=1)

    def take(self, sandbox: Sandbox, options: ToolOptions) -> Observation:
        # Never as a list, which for a file of empty lines is many times the file's size.
        file = io.BytesIO(content := sandbox.read(self.path))
        start = min(self.first_line - 1, len(content))
        text = b"".join(islice(file, start, start + min(self.lines, MOST_LINES))).decode(errors="replace")
        more = f"[{left} more lines]" if (left := sum(1 for _ in file)) else ""
        return Observation(text + more or "[empty]", False)


class WriteFile(Action):
    """Create a file, or replace all of its content."""

    path: str
    content: str

    def take(self, sandbox: Sandbox, options: ToolOptions) -> Observation:
        sandbox.write(self.path, self.content)
        return Observation(f"Wrote {self.path}.", False)


class EditFile(Action):
    """Replace `old`, which must occur exactly once in the file, with `new`."""

    path: str
    old: str = Field(min_length=1)
    new: str

    def take(self, sandbox: Sandbox, options: ToolOptions) -> Observation:
        content, old = sandbox.read(self.path), self.old.encode()
        if (count := content.count(old)) != 1:
            return Observation(f"`old` occurs {count} times in {self.path}, and must occur once.", True)
        sandbox.write(self.path, content.replace(old, self.new.encode()))
        return Observation(f"Edited {self.path}.", False)


ACTIONS: dict[str, type[Action]] = {
    "bash": Bash,
    "read_file": ReadFile,
    "write_file": WriteFile,
    "edit_file": EditFile,
}


def offered(options: ToolOptions) -> tuple[Tool, ...]:
    schemas: dict[str, dict[str, Any]] = {name: ACTIONS[name].model_json_schema() for name in options.tools}
    return tuple(
        Tool(name=name, description=schema.pop("description"), parameters=schema)
        for name, schema in schemas.items()
    )


def use(call: ToolCall, sandbox: Sandbox, options: ToolOptions) -> Observation:
    """A wrong call is the agent's to hear about. Only a broken sandbox raises."""
    if call.name not in options.tools:
        return Observation(f"There is no tool {call.name!r}. Use {', '.join(options.tools)}.", True)
    try:
        output, failed = ACTIONS[call.name].model_validate_json(call.arguments or "{}").take(sandbox, options)
    except ValidationError as error:
        problems = (f"{' '.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        return Observation(f"Wrong arguments. {'; '.join(problems)}", True)
    except OSError as error:
        return Observation(f"{error.filename}: {error.strerror}", True)
    if len(output) > SHOWN:
        left_out = f"\n[{len(output) - SHOWN} characters left out]\n"
        output = output[: SHOWN // 2] + left_out + output[-SHOWN // 2 :]
    return Observation(output, failed)
