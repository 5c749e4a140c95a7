"""Claude Code, inside the sandbox."""

import json
from typing import TYPE_CHECKING

from pytest_alicebench.agents import gateway, hosted
from pytest_alicebench.agents.hosted import PATIENCE_S, PROGRAM, STATE, Brief, Launch, Options
from pytest_alicebench.solvers import Solver

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

HELPERS = [f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS", "FABLE")]
TIMEOUTS = ["API_TIMEOUT_MS", "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS"]


class ClaudeCode(hosted.Hosted):
    litter = ".claude/worktrees .claude/settings.local.json .claude/scheduled_tasks.*"

    def launch(self, brief: Brief, trial: "Trial") -> Launch:
        model = self.model.options.model
        argv = [PROGRAM, "--print", f"--model={model}", "--permission-mode=bypassPermissions"]
        argv += ["--no-session-persistence", "--disallowedTools=WebSearch,WebFetch"]
        argv += [f"--append-system-prompt={brief.system}"] if brief.system else []
        env = {
            **gateway.variables(self.model, brief.url, brief.token),
            # The gateway is silent until a reply is whole.
            **dict.fromkeys(TIMEOUTS, str(PATIENCE_S * 1000)),
            "API_FORCE_IDLE_TIMEOUT": "0",
            "CLAUDE_CONFIG_DIR": STATE,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self.options.max_tokens),
            "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
            "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
            # Without this it refuses to skip permissions as root, which is the user of many images.
            "IS_SANDBOX": "1",
            **dict.fromkeys([*HELPERS, "CLAUDE_CODE_SUBAGENT_MODEL"], model),
        }
        return Launch(argv, env, {"CLAUDE.md": self.options.instructions})


def build(name: str, options: Options) -> Solver:
    program = hosted.installed(options, "claude", "npm install -g @anthropic-ai/claude-code")
    manifest = program.parent.parent / "package.json"
    version = json.loads(manifest.read_bytes()).get("version") if manifest.exists() else None
    return ClaudeCode(name, options, "anthropic", {PROGRAM: program}, version or hosted.fingerprint(program))
