"""Runs pytest for a command that has its own way of showing the results."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from pytest_alicebench.report.model import Report
from pytest_alicebench.sandboxes.leftovers import scratch


def run_ungated(arguments: Sequence[str]) -> Report:
    with scratch() as folder:
        out = Path(folder, "run")
        # The project's `addopts` are for its own runs, and so are pytest's last failures and JUnit file.
        afresh = ["--alice-afresh", "--maxfail=0", "--junitxml=", "-o", f"cache_dir={folder}/cache"]
        command = [sys.executable, "-m", "pytest", *afresh, *arguments, f"--alice-out={out}"]
        run = subprocess.run([*command, "--alice-no-gate", "-q", "--tb=no"], capture_output=True, text=True)
        if not (file := Path(out, "report.json")).exists():
            click.echo((run.stdout + run.stderr).strip(), err=True)
            raise click.exceptions.Exit(run.returncode or 5)
        for line in run.stdout.splitlines():
            if line.startswith("alicebench left out"):
                click.echo(line)
        return Report.model_validate_json(file.read_bytes())
