"""The effects that a case can ask for.

Each attempt is given an unguessable mark, and every effect in the data folder must bear it.
So no other attempt, and no seeded file, can have left it there.
"""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from pytest_alicebench.records import Record

MARK = "{mark}"
KINDS = ("counter", "file", "document", "database")


def inside(path: str) -> str:
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError("write a path inside the data folder, such as notes/today.md")
    return path


Inside = Annotated[str, AfterValidator(inside)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Counter(Record):
    counter: str = Field(pattern=r"^[a-zA-Z_:][a-zA-Z0-9_:]*$")
    labels: dict[str, str] = Field(default_factory=dict)
    # The least and the most by which it rises.
    by: Amount = 1
    at_most: Amount | None = None

    @model_validator(mode="after")
    def can_be_met(self) -> Self:
        if self.at_most and self.at_most < self.by:
            raise ValueError("`at_most` is less than `by`; raise it")
        return self

    def __str__(self) -> str:
        labels = ",".join(f'{name}="{value}"' for name, value in self.labels.items())
        return self.counter + f"{{{labels}}}" * bool(labels)


class Marked(Record):
    """An effect in the data folder."""


class File(Marked):
    file: Inside


class Document(Marked):
    document: Inside
    contains: str = Field(pattern=r"\S")


class Row(Marked):
    database: Inside
    table: str
    row: dict[str, str] = Field(min_length=1)


def kind(effect: Any) -> str | None:
    keys = dict(effect) if isinstance(effect, dict | Record) else {}
    return next((name for name in KINDS if name in keys), None)


Effect = Annotated[
    Annotated[Counter, Tag("counter")]
    | Annotated[File, Tag("file")]
    | Annotated[Document, Tag("document")]
    | Annotated[Row, Tag("database")],
    Discriminator(
        kind, custom_error_type="effect", custom_error_message=f"give each effect one of {', '.join(KINDS)}"
    ),
]
