"""What the command line asks for, known before any data is loaded."""

from collections.abc import Collection

import pytest
from _pytest.mark.expression import Expression

from pytest_alicebench import options
from pytest_alicebench.collection.benchmark import Benchmark
from pytest_alicebench.names import MARKERS, TIERS


class Selection:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self.expression = Expression.compile(config.option.markexpr.strip() or "bench")
        except SyntaxError as error:
            raise pytest.UsageError(f"Wrong expression passed to '-m': {error.text}: {error.msg}") from None
        self.words = self.expression.idents()
        self.tier_implied = self.words.isdisjoint(TIERS)
        self.arguments = options.arguments(config)

    def nodes(self, bench: Benchmark) -> list[str]:
        """The arguments that point at this benchmark's file or function, less the path."""
        file = bench.file.resolve()
        nodes = (node for path, node in self.arguments if path == file)
        return [node for node in nodes if not node or f"test_{bench.name}" in node.split("[")[0].split("::")]

    def names_a_case(self, bench: Benchmark) -> bool:
        nodes = self.nodes(bench)
        return bool(nodes) and all("[" in node for node in nodes)

    def names(self, bench: Benchmark) -> bool:
        return bench.name in self.words & bench.markers or bool(self.nodes(bench))

    def matches(self, markers: Collection[str]) -> bool:
        return self.expression.evaluate(lambda name, /, **_: name in markers)

    def may_select(self, bench: Benchmark, markers: Collection[str], tiers: tuple[str, ...]) -> bool:
        """False only when pytest would surely deselect a case in these tiers, so it need not be loaded."""
        if self.tier_implied and "tiny" not in tiers and not self.names_a_case(bench):
            return False
        # A conftest may yet add a marker that we do not know. That is no reason to download.
        unknown = self.words - MARKERS.keys() - {*markers, "bench"}
        return self.matches({*markers, *tiers}) or bool(unknown and not bench.dataset)

    def tier(self, markers: Collection[str]) -> str:
        """The widest tier asked of a benchmark with these markers."""
        if self.tier_implied:
            return "tiny"
        return next((TIERS[n] for n in (2, 1) if self.matches({*markers, *TIERS[n:]})), "tiny")
