"""The second arm of an experiment: each agent again, told the knowledge that the task keeps."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_alicebench.agents.options import AgentOptions, paragraphs
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import Fault
from pytest_alicebench.records import Attempt, Case
from pytest_alicebench.scoring.experiments import INFORMED
from pytest_alicebench.solvers import Solver
from pytest_alicebench.solvers.choice import choose

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial
    from pytest_alicebench.sandboxes import Environment
    from pytest_alicebench.tasks import Task


class Informed(Solver):
    """A user's own agent has no system prompt of ours, so the knowledge leads its prompt."""

    def __init__(self, agent: Solver) -> None:
        super().__init__(agent.identity.but(settings=agent.identity.settings | {"task_context": True}))
        self.agent, self.meters_itself = agent, agent.meters_itself

    def solve(self, case: Case, trial: "Trial") -> Attempt:
        if not trial.task.context:
            raise Fault(f"{case.id} has no context, which an experiment needs; add one to the task")
        return self.agent.solve(case.but(prompt=paragraphs(trial.task.context, case.prompt)), trial)

    def equip(self, environment: "Environment", trial: "Trial") -> "Environment":
        return self.agent.equip(environment, trial)

    def estimate(self, task: "Task") -> tuple[int, float | None]:
        return self.agent.estimate(task)


def twin(agent: Solver, settings: Settings) -> Solver:
    spec = agent.identity.name
    kind, _, target = spec.partition(":")
    table = settings.solvers.get(spec, {"kind": kind, "target": target})
    ours = isinstance(getattr(agent, "options", None), AgentOptions)
    tables = {spec + INFORMED: table | ({"task_context": True} if ours else {})}
    built = choose(spec + INFORMED, settings.but(solvers=tables))
    return built if ours else Informed(built)


def arms(solvers: Sequence[Solver], settings: Settings) -> Iterator[Solver]:
    """Replays and self-checks cannot be told anything, and a user who set up an informed arm keeps theirs."""
    arranged = any(solver.identity.settings.get("task_context") for solver in solvers)
    for solver in solvers:
        yield solver
        if solver.identity.pace != "local" and not arranged:
            yield twin(solver, settings)
