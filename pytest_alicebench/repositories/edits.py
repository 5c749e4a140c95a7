"""Changes written as "replace this with that": made to texts, or turned into a diff."""

import difflib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_alicebench.records import Record
from pytest_alicebench.repositories.files import Files


class Edit(Record):
    """Replaces `old`, which must occur once. Without `old`, `new` is the whole file."""

    file: str | None = None
    old: str | None = None
    new: str


def edited(start: Mapping[str, str], edits: Iterable[Edit], default: str | None = None) -> dict[str, str]:
    """The texts after these edits. Raises ValueError when one does not fit.

    An edit that names no file goes where its `old` is, or else to `default`.
    """
    texts = dict(start)
    for number, edit in enumerate(edits, 1):
        if edit.old is None:
            if not (name := edit.file or default):
                raise ValueError(f"edit {number}: there are several files; say which with `file`")
            texts[name] = edit.new
            continue
        if edit.file and edit.file not in texts:
            raise ValueError(f"edit {number}: the repository has no {edit.file}; correct the path")
        names = [edit.file] if edit.file else list(texts)
        places = [name for name in names for _ in range(texts[name].count(_like(texts[name], edit.old)))]
        if len(places) != 1:
            where = f" in {edit.file}" if edit.file else ""
            raise ValueError(f"edit {number}: `old` occurs {len(places)} times{where}; make it match once")
        text = texts[places[0]]
        texts[places[0]] = text.replace(_like(text, edit.old), _like(text, edit.new))
    return texts


def _like(text: str, part: str) -> str:
    """The part, with the text's line ends."""
    return part.replace("\n", "\r\n") if "\r\n" in text else part


def as_diff(base: Files, edits: Sequence[Edit]) -> str:
    """The diff that makes these edits, each of which names its file."""
    if not all(names := [edit.file or "" for edit in edits]):
        raise ValueError(f"edit {names.index('') + 1}: `file` is missing; add it")
    texts = edited({name: base[name].data.decode() for name in names if name in base}, edits)
    return "".join(line for name in dict.fromkeys(names) for line in _file_diff(base, name, texts[name]))


def _file_diff(base: Files, name: str, text: str) -> Iterator[str]:
    source, before = (f"a/{name}", base[name].data.decode()) if name in base else ("/dev/null", "")
    if name not in base or before != text:
        yield f"diff --git a/{name} b/{name}\n" + ("" if name in base else "new file mode 100644\n")
    old, new = (io.StringIO(version).readlines() for version in (before, text))
    for line in difflib.unified_diff(old, new, source, f"b/{name}"):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
