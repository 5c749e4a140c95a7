"""Runs pytest for a command that has its own way of showing the results."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from pytest_alicebench.report.model import Report
from pytest_alicebench.sandboxes.leftovers import scratch


def run_ungated(arguments: Sequence[str]) -> Report:
    with scratch() as out:
        command = [sys.executable, "-m", "pytest", *arguments, f"--alice-out={out}", "--alice-no-gate"]
        run = subprocess.run([*command, "-q", "--tb=no"], capture_output=True, text=True)
        if not (file := Path(out, "report.json")).exists():
            click.echo((run.stdout + run.stderr).strip(), err=True)
            raise click.exceptions.Exit(run.returncode or 5)
        for line in run.stdout.splitlines():
            if line.startswith("alicebench left out"):
                click.echo(line)
        return Report.model_validate_json(file.read_bytes())
