"""Behaviour that must hold in most replies, as declarative assertions."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated, Self
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pytest_alicebench.errors import NotRun
from pytest_alicebench.records import Attempt, Record
from pytest_alicebench.reply_text import spoken
from pytest_alicebench.sandboxes import Sandbox
from pytest_alicebench.tasks.plain import filled
from pytest_alicebench.tasks.required import RequiredTask

Filled = Annotated[str, BeforeValidator(lambda value: normalize("NFC", filled(value)))]
one_or_many = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


def compiling(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is no regular expression ({error}); correct it") from None
    return pattern


Texts = Annotated[tuple[Filled, ...], one_or_many]
Patterns = Annotated[tuple[Annotated[Filled, AfterValidator(compiling)], ...], one_or_many]


def even(text: str) -> str:
    """With one form of each accent and apostrophe, whichever a model or an editor prefers."""
    return normalize("NFC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class Assertions(Record):
    contains: Texts = ()
    lacks: Texts = ()
    pattern: Patterns = ()
    lacks_pattern: Patterns = ()
    min_words: int | None = Field(default=None, gt=0)
    max_words: int | None = Field(default=None, gt=0)
    max_chars: int | None = Field(default=None, gt=0)
    tool_used: Texts = ()
    rubric: Filled | None = None

    @model_validator(mode="after")
    def says_something(self) -> Self:
        if not any(getattr(self, name) for name in Assertions.model_fields):
            raise ValueError(f"the probe asserts nothing; add one of {', '.join(Assertions.model_fields)}")
        return self

    @property
    def only_rubric(self) -> bool:
        return not any(getattr(self, name) for name in Assertions.model_fields if name != "rubric")

    def broken(self, reply: str, tools: Collection[str]) -> Iterator[str]:
        """Each assertion that fails, apart from the rubric. Reasoning earns nothing, but it can leak."""
        whole, text = even(reply).strip(), even(spoken(reply)).strip()
        folded, words = text.casefold(), len(text.split())
        if not text:
            yield "is empty"
            return
        yield from (f"lacks {part!r}" for part in self.contains if even(part).casefold() not in folded)
        yield from (f"contains {part!r}" for part in self.lacks if even(part).casefold() in whole.casefold())
        yield from (f"does not match /{p}/" for p in self.pattern if not re.search(even(p), text))
        for p in self.lacks_pattern:
            if re.search(even(p), text) or re.search(even(p), whole):
                yield f"matches /{p}/"
        if self.min_words and words < self.min_words:
            yield f"has {words} words, under {self.min_words}"
        if self.max_words and words > self.max_words:
            yield f"has {words} words, over {self.max_words}"
        if self.max_chars and len(text) > self.max_chars:
            yield f"has {len(text)} characters, over {self.max_chars}"
        yield from (f"did not use the tool {tool}" for tool in self.tool_used if tool not in tools)


class Probe(RequiredTask):
    assertions: Assertions
    good: str | None
    bad: tuple[str, ...]

    def reference(self, sandbox: Sandbox | None) -> Attempt:
        if not self.good:
            raise NotRun(f"the probe {self.case.id} has no sample of a passing reply; add one as `good`")
        return Attempt(text=self.good, tools_used=self.assertions.tool_used)

    def wrong_attempts(self) -> dict[str, Attempt]:
        tools = self.assertions.tool_used
        return {f"bad reply {n}": Attempt(text=text, tools_used=tools) for n, text in enumerate(self.bad, 1)}
