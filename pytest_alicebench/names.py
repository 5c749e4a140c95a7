"""The marker vocabulary."""

from typing import Literal, get_args

Axis = Literal["code", "terminal", "agentic", "visual", "honesty"]
Rung = Literal["function", "files", "repository", "horizon"]
AXES = get_args(Axis)
TIERS: tuple[str, ...] = ("tiny", "small", "full")
GROUPS = ("swe",)
BENCHMARKS = """
    swe_starter algorithms debugging refactoring generation multifile security domain_knowledge
    terminal_starter agentic_starter side_effects ui pushback hallucination reasoning controls personality
    humaneval humaneval_plus mbpp_plus livecodebench polyglot swe_lite swe_verified terminal_bench gaia
    cruxeval bullshitbench
"""

MARKERS = {
    "bench(source, axis, ...)": "turn each case of the source into an item",
    "seeds(n)": "repeat each case n times",
    **dict.fromkeys(AXES, "a benchmark axis"),
    **dict.fromkeys(TIERS, "a benchmark tier"),
    **dict.fromkeys(GROUPS, "a group of benchmarks"),
    **dict.fromkeys(BENCHMARKS.split(), "a shipped benchmark"),
}
