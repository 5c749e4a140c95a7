import os
import shutil
import tomllib
from pathlib import Path

import click

from pytest_alicebench.cli._shared import project_root
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped

SETTINGS = """\
[tool.alicebench]
# solver = ["python:my_agent:solve"]  # or openai:MODEL, anthropic:MODEL, replay:PATH, ...
# enable = ["humaneval_plus"]         # public datasets to download and run
# daily_limit_usd = 20
# min_score = 60                      # fail the run below this overall score
# baseline = "baseline.tar.zst"       # fail the run if it is worse than this one
# trusted_keys = ["ci.pem"]           # whose bundles `alicebench verify` trusts
"""


@click.command()
def command() -> None:
    """Add the shipped benchmarks to this project. Overwrites nothing."""
    # A pyproject.toml anywhere else could move pytest's rootdir, and so change which conftest.py files load.
    settings = project_root() / "pyproject.toml"
    try:
        added = add_settings(settings)
        copied = copy_new(shipped("benches"), Path("benches"))
        copied += copy_new(shipped("fixtures", "personality"), Path("benches", "personality"))
    except OSError as error:
        raise BadInput(f"cannot write {error.filename}: {error.strerror}; fix that and run again") from None
    click.echo(f"benches/: wrote {copied.count(True)} files, kept {copied.count(False)} that were there")
    click.echo(f"{os.path.relpath(settings)}: {'added' if added else 'kept'} [tool.alicebench]")
    click.echo('\nNext: pytest benches -m "swe and tiny" -n 4')


def copy_new(source: Path, target: Path) -> list[bool]:
    """For each file, whether it was copied."""
    copied = []
    for file in sorted(source.rglob("*")):
        if file.is_file() and "__pycache__" not in file.relative_to(source).parts:
            copy = target / file.relative_to(source)
            copied.append(not os.path.lexists(copy))
            if copied[-1]:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    return copied


def add_settings(path: Path) -> bool:
    before = path.read_bytes() if path.exists() else b""
    newline = "\r\n" if b"\r\n" in before else "\n"
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    addition = (gap + SETTINGS).replace("\n", newline)
    try:
        text = before.decode("utf-8-sig")
        if "alicebench" in tomllib.loads(text).get("tool", {}):
            return False
        tomllib.loads(text + addition)
    except ValueError as error:
        raise BadInput(f"{path}: cannot add [tool.alicebench] ({error}); add it by hand") from None
    with path.open("ab") as file:
        file.write(addition.encode())
    return True
