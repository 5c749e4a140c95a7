"""Times each shipped benchmark's judge on its reference solutions, at the smallest and the largest tier.

Usage: python perf/judges.py [BENCHMARK...]
"""

import json
import sys
import tempfile
from pathlib import Path

from measure import measure

from pytest_alicebench.collection.benchmark import shipped_benchmarks

PYTEST = Path(sys.executable).with_name("pytest")


def timed(bench: str, file: Path, tier: str, folder: Path) -> str:
    out = folder / f"{bench}-{tier}"
    command = [PYTEST, file, "--rootdir=.", "-m", tier, f"--alice-out={out}"]
    run = measure(command, folder, {"ALICEBENCH_HOME": f"{folder}/home"}, memory=False)
    return f"{len(json.loads((out / 'report.json').read_bytes())['results'])} items, {run.seconds:.1f} s"


def main(names: list[str]) -> None:
    print("| Benchmark | `tiny` | `full` |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for bench in shipped_benchmarks():
            offline = not (bench.dataset or {"agent", "judge"} & set(bench.needs))
            if bench.name in names or (offline and not names):
                cells = [timed(bench.name, bench.file, tier, Path(folder)) for tier in ("tiny", "full")]
                print(f"| `{bench.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
