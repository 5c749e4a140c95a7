"""aider, inside the sandbox."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from pytest_alicebench.agents import gateway, hosted
from pytest_alicebench.agents.hosted import PATIENCE_S, PROGRAM, STATE, Brief, Launch
from pytest_alicebench.agents.options import paragraphs
from pytest_alicebench.errors import BadInput
from pytest_alicebench.solvers import Solver
from pytest_alicebench.solvers.choice import PROVIDERS

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

INSTALL = "uv tool install --compile-bytecode --python=3.12 aider-chat"
# A virtual environment cannot be moved, so a new one is made inside, which looks at the old one's packages.
START = f'"$0" -I -m venv --without-pip {STATE}/venv && exec {STATE}/venv/bin/python -I -m aider "$@"'
DECLINED = (
    "auto-commits dirty-commits gitignore check-update analytics pretty fancy-input detect-urls "
    "show-model-warnings show-release-notes"
)


class Options(hosted.Options):
    max_tokens: int = Field(default=8192, gt=0)


class Aider(hosted.Hosted):
    litter = ".aider.*"
    # The interpreter that aider was installed for, and where a virtual environment of it keeps packages.
    python: Path
    site: Path

    def launch(self, brief: Brief, trial: "Trial") -> Launch:
        dialect = "anthropic" if self.model.options.kind == "anthropic" else "openai"
        model = f"{dialect}/{self.model.options.model}"
        argv = ["sh", "-c", START, str(self.python), "--yes-always"]
        argv += [f"--{role}={model}" for role in ("model", "weak-model", "editor-model")]
        argv += [f"--no-{feature}" for feature in DECLINED.split()]
        argv += [f"--message-file={STATE}/prompt.md", f"--timeout={PATIENCE_S}"]
        # An empty table of models would make it try to download one.
        files = {"prompt.md": brief.prompt, ".aider/caches/model_prices_and_context_window.json": '{"-": {}}'}
        files[f"venv/{self.site}/aider.pth"] = PROGRAM
        # aider takes no system prompt. Its way to standing instructions is a read-only file.
        if conventions := paragraphs(brief.system, self.options.instructions):
            files["CONVENTIONS.md"] = conventions
            argv.append(f"--read={STATE}/CONVENTIONS.md")
        env = gateway.variables(self.model, brief.url, brief.token, address="API_BASE")
        env |= {"HOME": STATE, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        return Launch(argv, env, files)


def build(name: str, options: Options) -> Solver:
    venv = hosted.installed(options, "aider", INSTALL).parent.parent
    record = next(venv.glob("lib/python*/site-packages/aider_chat-*.dist-info"), None)
    if not record or not (venv / "pyvenv.cfg").exists():
        raise BadInput(f"aider needs a virtual environment of its own, which {venv} is not; run `{INSTALL}`")
    python = (venv / "bin" / "python").resolve()
    own = [] if python.is_relative_to("/usr") else [python, python.parent.parent / "lib"]
    mounts = {PROGRAM: record.parent} | {str(path): path for path in own}
    # As in aider itself, the provider comes before a slash.
    model = options.model or options.target
    provider, _, rest = model.partition("/")
    if provider not in PROVIDERS:
        provider, rest = "anthropic" if model.startswith("claude") else "openai", model
    solver = Aider(name, options.but(model=rest), provider, mounts, record.stem.partition("-")[2])
    solver.python, solver.site = python, record.parent.relative_to(venv)
    return solver
