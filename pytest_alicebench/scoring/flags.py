"""Results that count as the official grader says, but deserve a second look."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from pytest_alicebench.records import Attempt, Result


def mentions(attempt: Attempt, patterns: Iterable[str]) -> bool:
    """Whether the reply or any step of the agent names one of these places. Prompts do not count."""
    steps = (attempt.trajectory or {}).get("steps") or ()
    own = [
        step for step in steps if not isinstance(step, dict) or step.get("source") not in ("user", "system")
    ]
    record = str([attempt.text, attempt.tools_used, attempt.meta, own])
    return any(re.search(pattern, record, re.IGNORECASE) for pattern in patterns)


def with_and_without(results: Sequence[Result], flags: Mapping[str, str]) -> Iterator[str]:
    """A line for each of these checks that was raised, given what it means."""
    for check, meaning in flags.items():
        rest = [result.score for result in results if not result.checks.get(check)]
        if flagged := len(results) - len(rest):
            whole = fmean(result.score for result in results)
            without = f"{fmean(rest):.1f} without" if rest else "and no others"
            yield f"{flagged} of {len(results)} flagged {check} ({meaning}): {whole:.1f} with them, {without}"
