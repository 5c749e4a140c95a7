"""A finished run, read back from its bundle or its folder."""

import io
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from alicebench_integrity.verify import Verified, verify
from pytest_alicebench import bundles
from pytest_alicebench.errors import BadInput
from pytest_alicebench.records import Trace
from pytest_alicebench.report.model import Report


class StoredRun:
    """A bundle must be intact, whoever signed it. A folder is unchecked, but has private traces too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.bundle: Verified | None = None
        if not path.is_dir():
            with bundles.as_bad_input():
                self.bundle = verify(path, bundles.trusted_keys())

    def files(self, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
        if self.bundle:
            return bundles.read_members(self.bundle, wanted)
        names = (file.relative_to(self.path).as_posix() for file in sorted(self.path.rglob("*.*")))
        return ((name, (self.path / name).read_bytes()) for name in names if wanted(name))

    @cached_property
    def report(self) -> Report:
        for _, content in self.files(lambda name: name == "report.json"):
            return Report.parse(content, self.path)
        raise BadInput(f"{self.path} has no report.json; finish that run with --alice-resume")

    def traces(self, bench: str | None = None) -> Iterator[Trace]:
        def wanted(name: str) -> bool:
            return name == f"traces/{bench}.jsonl" if bench else name.startswith("traces/")

        if bench and self.bundle and any(map(wanted, self.bundle.withheld)):
            raise BadInput(f"{bench} is private, so no bundle holds its text; give the run's folder instead")
        for name, content in self.files(wanted):
            for number, line in enumerate(io.BytesIO(content), 1):
                try:
                    yield Trace.model_validate_json(line)
                except ValidationError:
                    where = f"{self.path}: {name}, line {number}"
                    raise BadInput(f"{where}: not a trace; use the release that made it") from None
