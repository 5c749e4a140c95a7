"""Keeps keys out of everything that is stored or shown."""

import json
import os
import re
from typing import Any, TypeVar

from pytest_alicebench.config import VARIABLE, Settings
from pytest_alicebench.records import Record

R = TypeVar("R", bound=Record)
MASK = "[redacted]"
CREDENTIAL = re.compile(r"authorization|cookie|(key|token|secret|password)$", re.IGNORECASE)
# A credential within a longer text: an address's password or parameter, or a command's option.
EMBEDDED = (
    r"://[^/:@\s]*:([^/@\s]+)@",
    r"[?&][\w-]*(?:key|token|secret|password)=([^&\s]+)",
    r"""--(?:api[-_]?key|(?:api-|auth-|access-)?token|secret|password)[= ]["']?(\w[^\s"']*)""",
)
SHORTEST_KEY = 12
# These fields identify things, and hold no text from a solver or the environment.
NAMES = {"bench", "case", "solver", "outcome", "name", "kind", "form", "pace", "artifacts"}


def any_of(values: set[str]) -> re.Pattern[str]:
    spellings = values | {json.dumps(value, ensure_ascii=False)[1:-1] for value in values}
    return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")


def embedded(text: str) -> set[str]:
    found = (word for pattern in EMBEDDED for word in re.findall(pattern, text, re.IGNORECASE))
    return {word for word in found if len(word) >= 8 and "{" not in word}


def written_out(table: dict[str, Any]) -> set[str]:
    """Keys that stand in a solver's config itself, less a scheme such as `Bearer`."""
    found = set()
    for name, value in table.items():
        if isinstance(value, dict):
            found |= written_out(value)
        elif isinstance(value, str) and CREDENTIAL.search(name) and "{" not in value:
            found |= {word for word in value.split()[-1:] if len(word) >= 8}
        else:
            found |= embedded(" ".join(map(str, value)) if isinstance(value, list) else str(value))
    return found


class Secrets:
    def __init__(self, settings: Settings) -> None:
        # Local servers take keys such as EMPTY. Masking so short a word would change honest replies.
        values = {
            value.strip()
            for name, value in os.environ.items()
            if CREDENTIAL.search(name)
            and len(value.strip()) >= (8 if name.endswith("_API_KEY") else SHORTEST_KEY)
        }
        for table in settings.solvers.values():
            hidden = {key: value for key, value in table.items() if key not in ("version", "model")}
            values |= {os.environ.get(name, "").strip() for name in VARIABLE.findall(str(hidden))}
            values |= written_out(table)
        for table in settings.benches.values():
            values |= {
                os.environ.get(name, "").strip()
                for name in re.findall(r"\w+", str(table.get("host_variables", "")))
            }
        addresses = (value for name, value in os.environ.items() if name.endswith("_BASE_URL"))
        values |= embedded(" ".join([*values, *addresses]))
        # A number from the environment is a port or a limit.
        values = {value for value in values if len(value) >= 4 and not (value.isdigit() and len(value) < 8)}
        self.pattern = any_of(values)
        self.key_pattern = any_of({value for value in values if len(value) >= SHORTEST_KEY})

    def mask(self, value: Any, pattern: re.Pattern[str] | None = None) -> Any:
        """Text, bytes, plain data or a record without the secrets."""
        pattern = pattern or self.pattern
        match value:
            case str():
                return pattern.sub(MASK, value)
            case bytes():
                return re.sub(os.fsencode(pattern.pattern), MASK.encode(), value)
            case Record():
                return value.but(
                    **{name: self.mask(item, pattern) for name, item in value if name not in NAMES}
                )
            case dict():
                return {
                    self.mask(key, self.key_pattern): self.mask(item, pattern) for key, item in value.items()
                }
            case list() | tuple():
                return type(value)(self.mask(item, pattern) for item in value)
        return value

    def redact(self, record: R, *, keys_only: bool = False) -> R:
        """`keys_only` spares short values, which may be words that a right answer needs."""
        pattern = self.key_pattern if keys_only else self.pattern
        masked: R = self.mask(record, pattern) if pattern.search(record.model_dump_json()) else record
        return masked
