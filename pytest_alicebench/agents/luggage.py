"""Carries the user's own program into a sandbox, and leaves its keys behind."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_alicebench.errors import Fault
from pytest_alicebench.sandboxes.leftovers import scratch

if TYPE_CHECKING:
    from pytest_alicebench.run.trial import Trial

# Outside the workspace, so that it never shows in a diff.
HOME = "/tmp/agent"
# These hold keys that need not be in our environment, so masking would miss them.
DOTENV = shutil.ignore_patterns(".env", ".env.*")


def carried(command: Sequence[str], upload: Sequence[str], trial: "Trial") -> list[str]:
    """The command as it runs inside. The files that it names go along, as do the `upload` folders."""
    root, mask = trial.settings.root, trial.services.secrets.mask
    if mask(command) != command:
        raise Fault(f"the command of {trial.solver.identity.name} holds a secret, which no sandbox may see")

    def copy_masked(source: str, target: str) -> None:
        Path(target).write_bytes(mask(Path(source).read_bytes()))
        shutil.copymode(source, target)

    def within_project(name: str) -> Path | None:
        path = Path(os.path.normpath(root / name))
        return path.relative_to(root) if root in path.parents else None

    words = list(command)
    with scratch() as staging:
        staged = Path(staging)
        for name in upload:
            if not ((folder := within_project(name)) and (root / folder).is_dir()):
                raise Fault(f"cannot upload {name!r}; name a folder inside the project")
            shutil.copytree(root / folder, staged / folder, True, DOTENV, copy_masked, dirs_exist_ok=True)
        if upload:
            trial.sandbox.upload(staged, HOME)
    for position, word in enumerate(command):
        if (file := within_project(word)) and os.path.isfile(root / file):  # noqa: PTH113 (Path's may raise)
            if DOTENV(root, [file.name]):
                raise Fault(f"{word} may hold keys, which no sandbox may see; take it out of the command")
            words[position] = inside = f"{HOME}/{file.as_posix()}"
            trial.sandbox.write(inside, mask((root / file).read_bytes()))
            trial.sandbox.run(["chmod", "+x", inside])
    return words
