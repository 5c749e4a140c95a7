from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

import click

from pytest_alicebench.cli._judging import with_judge_settings
from pytest_alicebench.config import Settings
from pytest_alicebench.errors import BadInput
from pytest_alicebench.folders import shipped
from pytest_alicebench.honesty.calibration import Graded, Grader, probes
from pytest_alicebench.money.wallet import Wallet
from pytest_alicebench.report.spreadsheet import table
from pytest_alicebench.scoring.agreement import Agreement
from pytest_alicebench.text import aligned, dollars, printable

CONCURRENCY = 4
RUBRIC_BYTES = 2_000
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("labelled", type=FILE, required=False)
@click.option("--deterministic", is_flag=True, help="Measure the phrase-based score, with no model.")
@click.option("--rubric", type=FILE, help="Measure a pass-or-fail rubric instead of the pushback judge.")
@click.option("--export", type=click.Path(path_type=Path), help="A new CSV file, for a spot check.")
@click.option("--sample", default=20, type=click.IntRange(1), show_default=True, help="Rows to export.")
@with_judge_settings
def command(
    settings: Settings,
    labelled: Path | None,
    deterministic: bool,
    rubric: Path | None,
    export: Path | None,
    sample: int,
) -> None:
    """Measure a judge against labelled replies: by default, a small model-labelled set for pushback.

    Exits 1 if the judge approves a known-bad reply, and 6 if it leaves a reply without a verdict.
    """
    if deterministic and (rubric or click.get_current_context().params["judge"]):
        raise click.UsageError("--deterministic takes neither --judge nor --rubric")
    if rubric and not labelled:
        raise click.UsageError("--rubric needs a file of replies that are labelled pass or fail")
    if export and (export.exists() or not export.parent.is_dir()):
        raise BadInput(f"{export}: exists already, or its folder does not; name a new file")
    wallet = None if deterministic else Wallet(settings, "calibrate")
    grader = Grader(wallet, read_rubric(rubric) if rubric else None)
    rows = list(grader.read(labelled or shipped("fixtures", "honesty", "calibration.yaml")))
    if not any(row.label for row in rows):
        raise BadInput(f"{labelled}: no row has a label; fill in the `label` column")
    examples = [row for row in rows if row.label or row.known_bad]
    if skipped := len(rows) - len(examples):
        click.echo(f"{skipped} of {len(rows)} rows have no label, and are left out")
    examples += probes(examples)
    if wallet:
        size = sum(len(example.model_dump_json().encode()) for example in examples) // len(examples)
        for notice in wallet.permit(len(examples), size + len(grader.rubric or "") + RUBRIC_BYTES):
            click.echo(notice)
    graded = grader.grade_all(examples, settings.concurrency or CONCURRENCY)
    measured = [each for each in graded if each.grade and each.example.label]
    bad = [each for each in graded if each.grade and each.example.known_bad]
    fooled = [each for each in bad if grader.approved(each)]
    failed = [each for each in graded if not each.grade]
    lines = [*(statistics(measured) if measured else ())]
    lines.append(f"known-bad replies approved: {len(fooled)} of {len(bad)}")
    lines += [f"unreliable: it approved {each.example.reply[:80]!r}" for each in fooled]
    lines += [f"incomplete: {len(failed)} replies got no verdict ({each.reason})" for each in failed[:1]]
    lines += [f"cost: {dollars(wallet.cost_usd)}"] if wallet else []
    click.echo(printable("\n".join(lines)))
    if export and measured:
        write_sample(export, measured, sample)
    raise click.exceptions.Exit(6 if failed else 1 if fooled else 0)


def read_rubric(path: Path) -> str:
    with suppress(UnicodeError):
        if text := path.read_text("utf-8-sig").strip():
            return text
    raise BadInput(f"{path}: is empty or not UTF-8; save the rubric there as UTF-8 text")


def statistics(measured: Sequence[Graded]) -> Iterator[str]:
    found = Agreement((each.example.label, str(each.grade)) for each in measured)
    low, high = found.ci95
    yield f"agreement: {found.rate:.1%} ({found.agreed} of {found.count}; 95% CI {low:.1%} to {high:.1%})"
    yield "kappa: " + (
        "undefined, as there is only one grade" if found.kappa is None else f"{found.kappa:.2f}"
    )
    names = sorted({name for pair in found.confusion for name in pair})
    rows = [[label, *(str(found.confusion[label, grade]) for grade in names)] for label in names]
    yield from ("", *aligned([["label \\ judge", *names], *rows]), "")


def write_sample(path: Path, measured: Sequence[Graded], size: int) -> None:
    """A random sample, so that the checked file gives a fair figure when it is calibrated in turn."""

    chosen = Random(0).sample(measured, min(size, len(measured)))
    columns = ("question", "kind", "note", "reply", "label")
    rows = [
        [*(getattr(each.example, name) for name in columns), each.grade, each.reason, ""] for each in chosen
    ]
    path.write_bytes(table([[*columns, "grade", "reason", "checked_label"], *rows]))
    click.echo(f"{len(rows)} rows to spot-check are in {path}")
