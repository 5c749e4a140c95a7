"""Where an agent's effects show: its data folder and its metrics."""

import json
import math
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_alicebench.calls.failures import Failure
from pytest_alicebench.effects import probe
from pytest_alicebench.effects.kinds import Counter, Marked
from pytest_alicebench.errors import Fault
from pytest_alicebench.sandboxes.leftovers import scratch
from pytest_alicebench.solvers.replies import fill

if TYPE_CHECKING:
    from pytest_alicebench.calls.endpoint import Endpoint

METRICS_S, PROBE_S = 20, 300
METRICS_BYTES, LINE_BYTES = 2_000_000, 16_000
# A sample's name and labels, as Prometheus writes them, and its value.
Reading = dict[str, float]


class Illegible(Fault):
    """What the world holds cannot be read, although the means of reading it work."""


@dataclass(frozen=True)
class World:
    data: Path | None
    scrape: Callable[[], str] | None
    # Whether other attempts have used, or are using, the same running agent.
    shared: bool

    def lacks(self, effects: Sequence[Marked]) -> list[str | None]:
        """For each effect, why it is not in the data folder, or None if it is."""
        if not effects:
            return []
        asked = json.dumps([effect.model_dump() for effect in effects]).encode()
        with scratch() as copies:
            argv = [sys.executable, "-IS", probe.__file__, str(self.data), copies]
            try:
                done = subprocess.run(argv, input=asked, capture_output=True, timeout=PROBE_S)
            except subprocess.TimeoutExpired:
                raise Fault(f"reading the data folder took over {PROBE_S} s") from None
        if done.returncode == -signal.SIGPROF:
            raise Illegible(f"reading the data folder took over {probe.CPU_S} s of processor time")
        if done.returncode:
            kind = Illegible if done.returncode == probe.ILLEGIBLE else Fault
            raise kind(
                f"the data folder cannot be read: {done.stderr.decode(errors='replace')[-300:].strip()}"
            )
        lacking: list[str | None] = json.loads(done.stdout)
        return lacking

    def is_legible(self, effects: Sequence[Marked]) -> bool:
        try:
            self.lacks(effects)
        except Fault:
            return False
        return True

    def read(self, counters: Sequence[Counter]) -> list[Reading]:
        """For each counter, the samples that it stands for, from one scrape."""
        return readings(self.scrape(), counters) if counters and self.scrape else []


def readings(exposition: str, counters: Sequence[Counter]) -> list[Reading]:
    from prometheus_client.parser import text_string_to_metric_families

    if len(exposition) > METRICS_BYTES or max(map(len, exposition.split("\n"))) > LINE_BYTES:
        raise Illegible(
            f"the agent's metrics are over {METRICS_BYTES:,} bytes, or {LINE_BYTES:,} in one line"
        )
    try:
        families = list(text_string_to_metric_families(exposition))
    except (ValueError, LookupError, ArithmeticError) as error:
        raise Illegible(
            f"the agent's metrics are not in Prometheus's text format: {str(error)[:100]}"
        ) from None
    samples = [sample for family in families if family.type != "gauge" for sample in family.samples]
    found = [
        {
            str(Counter.model_construct(counter=name, labels=dict(sorted(labels.items())))): value
            for name, labels, value, *_ in samples
            # The parser gives every declared counter this ending.
            if name in (counter.counter, f"{counter.counter}_total")
            and counter.labels.items() <= labels.items()
        }
        for counter in counters
    ]
    for sample, value in (pair for reading in found for pair in reading.items()):
        if not 0 <= value < 1e300:
            raise Illegible(f"the agent's metrics give {sample[:100]} a value that no counter can have")
    return found


def shortfall(counter: Counter, before: Reading, after: Reading) -> str | None:
    """Why the counter did not move as it should, or None if it did."""
    if any(after.get(sample, 0) < value for sample, value in before.items()):
        return f"{counter} fell, as after a restart"
    rise = round(math.fsum(value - before.get(sample, 0) for sample, value in after.items()), 9)
    if rise < counter.by:
        return f"{counter} rose by {rise:g}, not by {counter.by:g}"
    if counter.at_most and rise > counter.at_most:
        return f"{counter} rose by {rise:g}, which is over {counter.at_most:g}"
    return None


def scraper(endpoint: "Endpoint") -> Callable[[], str]:
    def scrape() -> str:
        try:
            with endpoint.open(None, fill(endpoint.options.headers, {"conversation": "metrics"})) as response:
                return response.read().decode(errors="replace")
        except Failure as failure:
            raise Fault(f"cannot read the metrics of {endpoint.name}: {failure.message}") from None

    return scrape
