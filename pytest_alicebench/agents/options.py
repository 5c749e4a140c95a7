"""The settings that the built-in agent and the agent CLIs share, and what an agent is told."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pytest_alicebench.data.rows import read_text
from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Case, Record, digest

if TYPE_CHECKING:
    from pytest_alicebench.solvers import Solver
    from pytest_alicebench.tasks import Task

TIME_LIMIT_S = 1800
WORKSPACE = (
    "Do this in the current directory, by changing its files. The workspace is judged as you leave it. "
    "Nobody will answer questions."
)
METHOD = (
    "First read the code concerned and reproduce the problem. Then make the smallest change that solves it. "
    "Last, run the tests, and remove any scratch files."
)
PROMPT_MODES = {"plain": "", "standard": WORKSPACE, "guided": f"{WORKSPACE} {METHOD}"}

Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Instructions(Record):
    name: str
    text: str


def loaded(file: Any) -> Any:
    if not isinstance(file, str | Path):
        return file
    return Instructions(name=Path(file).name, text=read_text(Path(file)))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())


class AgentOptions(Record):
    system: str = ""
    prompt_mode: Literal["plain", "standard", "guided"] = "standard"
    additional_context: str = ""
    # Also tell the agent the project knowledge that the task keeps for this purpose.
    task_context: bool = False
    instructions_file: Annotated[Instructions | None, BeforeValidator(loaded)] = None
    # A step is one call to the model.
    max_steps: int = Field(default=50, gt=0, le=10_000)
    time_limit_s: Seconds | None = None
    max_cost_usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    @property
    def attested(self) -> dict[str, Any]:
        settings = self.model_dump(include=set(AgentOptions.model_fields), exclude_defaults=True)
        if file := self.instructions_file:
            settings["instructions_file"] = {"name": file.name, "digest": digest(file.text)}
        return settings

    @property
    def instructions(self) -> str:
        return self.instructions_file.text if self.instructions_file else ""

    def system_for(self, task: "Task", default: str = "") -> str:
        """The system prompt with the context. The instructions file goes wherever the agent expects one."""
        if self.task_context and not task.context:
            raise Fault(f"task_context is set, but {task.case.id} has no context; use additional_context")
        return paragraphs(self.system or default, self.additional_context, task.context * self.task_context)

    def briefed(self, case: Case, task: "Task") -> Case:
        note = PROMPT_MODES[self.prompt_mode] if task.environment and task.judged_on_files else ""
        return case.but(prompt=paragraphs(case.prompt, note))

    def seconds_for(self, task: "Task") -> float:
        return self.time_limit_s or task.time_limit_s or TIME_LIMIT_S


ToolName = Literal["bash", "read_file", "write_file", "edit_file"]


class ToolOptions(Record):
    # The approved tools. No other is offered, or run when called.
    tools: tuple[ToolName, ...] = ("bash", "read_file", "write_file", "edit_file")
    command_timeout_s: Seconds = 180

    @property
    def attested_tools(self) -> dict[str, Any]:
        return self.model_dump(include=set(ToolOptions.model_fields), exclude_defaults=True)


def allowed_seconds(options: Any, task: "Task") -> float:
    """For the user's own program or service: its `timeout_s` if it was set, else the task's limit."""
    own: float = options.timeout_s
    return own if "timeout_s" in options.model_fields_set else task.time_limit_s or own


def changed_time(solver: "Solver", task: "Task") -> dict[str, float]:
    """The solver's own time limit, by name, if it takes the place of one that the task sets."""
    if not (task.time_limit_s and (options := getattr(solver, "options", None))):
        return {}
    # Where there are both, `timeout_s` is for one call to the model.
    key = "time_limit_s" if hasattr(options, "time_limit_s") else "timeout_s"
    own = getattr(options, key) if key in getattr(options, "model_fields_set", ()) else None
    return {f"{key} of {solver.identity.name}": own} if own and own != task.time_limit_s else {}
