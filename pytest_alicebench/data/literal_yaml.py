"""YAML in which `no`, `007` and `1.10` stay as written.

It is built from the parser's events, because the loaders neither bound nesting and aliases nor notice the
repeated key with which a forgotten dash swallows a row.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from pytest_alicebench.data.formats import (
    MAX_DEPTH,
    MAX_YAML,
    MB,
    TOO_DEEP,
    Malformed,
    Values,
    as_written,
    fields,
)

NULLS = ("", "~", "null")
# What a value weighs beside its text, so that a bomb of empty values counts too.
OVERHEAD = 32


def items(source: str) -> Values:
    """The items of each document that is a list, and each other document whole."""
    builder = Builder(source)
    try:
        for start in builder.events:
            if isinstance(start, yaml.DocumentStartEvent):
                root = next(builder.events)
                for event in builder.children() if isinstance(root, yaml.SequenceStartEvent) else [root]:
                    if (value := builder.build(event)) is not None:
                        # Aliases can nest deeper than the text does.
                        yield line_of(event), as_written(value, line_of(event))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else source.encode()[: getattr(error, "position", 0)].count(b"\n")
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        remedy = "indent with spaces, and put quotes around text that contains ': ' or starts with a symbol"
        raise Malformed(line + 1, f"invalid YAML ({problem}); {remedy}") from None


def line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


class Builder:
    def __init__(self, source: str) -> None:
        self.events: Iterator[Any] = yaml.parse(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def build(self, event: Any, depth: int = 0) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Malformed(line_of(event), f"*{event.anchor} names no anchor; put quotes around text")
            value, size = self.anchors[event.anchor]
            self.grow(size, event)
            return value
        if depth > MAX_DEPTH:
            raise Malformed(line_of(event), TOO_DEEP)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise Malformed(line_of(event), f"the tag {event.tag} is not supported; put quotes around text")
        before = self.size
        self.grow(OVERHEAD + len(getattr(event, "value", "")), event)
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.implicit[0] and event.value in NULLS else event.value
        else:
            value = [self.build(child, depth + 1) for child in self.children()]
            if isinstance(event, yaml.MappingStartEvent):
                value = mapping(value, line_of(event))
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def grow(self, size: int, event: Any) -> None:
        self.size += size
        if self.size > MAX_YAML:
            problem = f"the file expands to over {MAX_YAML // MB} MB; use fewer aliases, or JSON Lines"
            raise Malformed(line_of(event), problem)


def mapping(flat: list[Any], line: int) -> dict[str, Any]:
    """Alternating keys and values as a dict, with `<<` merged in."""
    if not all(isinstance(key, str) for key in flat[::2]):
        raise Malformed(line, "a key must be text; put quotes around text that starts with {")
    try:
        own = fields(list(zip(flat[::2], flat[1::2], strict=True)))
    except ValueError as error:
        raise Malformed(line, str(error)) from None
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise Malformed(line, "<< can only merge mappings; correct or remove it")
        own = base | own
    return own
