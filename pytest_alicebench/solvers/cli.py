"""Any other agent that is a program. It finds the gateway in the vendors' usual variables."""

from typing import TYPE_CHECKING

from pydantic import Field

from pytest_alicebench.agents import gateway, hosted
from pytest_alicebench.agents.hosted import STATE, Brief, Launch
from pytest_alicebench.agents.luggage import carried
from pytest_alicebench.agents.options import paragraphs
from pytest_alicebench.solvers import Solver

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial


class Options(hosted.Options):
    command: tuple[str, ...] = Field(min_length=1)
    # Folders of the project that the program needs with it.
    upload: tuple[str, ...] = ()
    provider: str = "openai"
    max_tokens: int = Field(default=8192, gt=0)


class Program(hosted.Hosted):
    options: Options

    def launch(self, brief: Brief, trial: "Trial") -> Launch:
        env = gateway.variables(self.model, brief.url, brief.token) | {
            "ALICEBENCH_MODEL": self.model.options.model,
            "ALICEBENCH_SYSTEM_FILE": f"{STATE}/system.md",
            "ALICEBENCH_SEED": str(trial.key.seed),
        }
        words = carried(self.options.command, self.options.upload, trial)
        return Launch(words, env, {"system.md": paragraphs(brief.system, self.options.instructions)})


def build(name: str, options: Options) -> Solver:
    return Program(name, options, options.provider, {}, None)
