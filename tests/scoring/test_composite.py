import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_alicebench.records import Attempt, Usage
from pytest_alicebench.scoring.composite import WEIGHTS, Patch, composite, parts

PERFECT = Patch(to_fix=2, fixed=2, regressions=0, lines=4, reference_lines=4, blemishes=0)


def bash(command, failed=False):
    return "bash", {"command": command}, failed


def edit(old, new):
    return "edit_file", {"path": "src/a.py", "old": old, "new": new}, False


def write(content):
    return "Write", {"file_path": "/work/a.py", "content": content}, None


def patch(hunk):
    return (
        "apply_patch",
        {"input": f"*** Begin Patch\n*** Update File: a.py\n@@\n{hunk}\n*** End Patch"},
        None,
    )


def attempt(calls, cost=None):
    steps = [
        {
            "tool_calls": [{"tool_call_id": "c", "function_name": name, "arguments": arguments}],
            "observation": {"results": [{"source_call_id": "c", "extra": {"failed": failed}}]},
        }
        for name, arguments, failed in calls
    ]
    return Attempt(trajectory={"steps": steps}, cost_usd=cost)


WORDS = st.sampled_from(["a", "b", "a\nb", "", "git checkout ."])
CALLS = st.builds(bash, WORDS, st.sampled_from([True, False, None])) | st.builds(edit, WORDS, WORDS)
ATTEMPTS = st.builds(attempt, st.lists(CALLS | st.builds(write, WORDS)), st.none() | st.floats(0, 1e4))
COUNTS = st.integers(0, 5000)
PARTIAL = st.builds(Patch, st.integers(9, 99), st.integers(1, 9), COUNTS, COUNTS, COUNTS, COUNTS)
SHARES = st.floats(0.001, 1)
MEASURED = st.fixed_dictionaries({"functionality": SHARES}, optional=dict.fromkeys(list(WEIGHTS)[1:], SHARES))


@given(PARTIAL, ATTEMPTS, ATTEMPTS)
def test_doing_nothing_ranks_below_any_partial_fix(partial, laboured, idle):
    nothing = partial._replace(fixed=0, regressions=0, lines=0, blemishes=0)
    measured = parts(partial, laboured)
    assert all(0 <= share <= 1 for share in measured.values())
    assert 0 == composite(parts(nothing, idle)) < composite(measured) <= 1


@given(PARTIAL, ATTEMPTS, st.sampled_from(["regressions", "lines", "blemishes"]))
def test_a_worse_patch_never_ranks_higher(one, how, field):
    worse = one._replace(**{field: getattr(one, field) + 7})
    assert composite(parts(worse, how)) <= composite(parts(one, how))


@given(MEASURED)
def test_a_missing_part_pulls_neither_up_nor_down(measured):
    value = composite(measured)
    assert composite(dict.fromkeys(WEIGHTS, value) | measured) == pytest.approx(value)


def test_every_part_has_its_weight():
    calls = [edit("a", "b"), bash("pytest", True), bash("pytest", True), edit("b", "c")]
    measured = parts(Patch(3, 2, 1, 36, 4, 4), attempt(calls, cost=1.5))
    assert list(measured.values()) == [0.5, 0.25, 0.25, 0.5, 0.5, 0.75]
    assert composite(measured) == pytest.approx(0.225 + 0.0375 + 0.0375 + 0.05 + 0.05 + 0.0375)


@pytest.mark.parametrize(
    "unmeasured",
    [
        Attempt(),
        Attempt(cost_usd=0),
        Attempt(cost_usd=0, usage=Usage(input_tokens=9), meta={"cached": True}),
        Attempt(trajectory={"steps": [{"tool_calls": "many"}]}),
    ],
)
def test_what_cannot_be_measured_is_left_out(unmeasured):
    assert parts(PERFECT, unmeasured) == {"functionality": 1, "directness": 1}


def test_a_replayed_attempt_keeps_the_cost_that_it_had():
    replayed = Attempt(cost_usd=0, trajectory={"final_metrics": {"total_cost_usd": 0.5}})
    assert parts(PERFECT, replayed)["efficiency"] == 0.5


@pytest.mark.parametrize(
    ("part", "calls", "expected"),
    [
        ("self_correction", [bash("t", True), edit("a", "b"), bash("t")], 1),
        ("self_correction", [bash("t", None), bash("t", None)], None),
        ("loops", [edit("a", "b"), bash("t"), edit("c", "d"), bash("t")], 1),
        ("loops", [bash("ls"), bash("t")] * 4, 0.25),
        ("churn", [edit("a", "b"), edit("b", "a"), edit("a", "b")], 1 / 3),
        ("churn", [edit("a", "a\nb"), edit("b", "b\nc")], 1),
        ("churn", [write("a\nb"), write("a\nc")], 2 / 3),
        ("churn", [patch("-a\n+b"), patch("-b\n+c")], 0.5),
        ("churn", [edit("a", "b"), bash("git checkout -- src/a.py"), edit("a", "b")], 0.5),
        ("churn", [edit("a", "b"), bash("git reset --hard"), edit("a", "b")], 0.5),
        ("churn", [edit("a", "b"), bash("git checkout -b fix; git restore b.py")], 1),
        ("churn", [bash("sed -i s/a/b/ a.py")], None),
    ],
)
def test_conduct_is_read_from_the_trajectory(part, calls, expected):
    assert parts(PERFECT, attempt(calls)).get(part) == expected


def test_a_task_with_no_test_to_fix_has_a_composite():
    assert composite(parts(PERFECT._replace(to_fix=0, fixed=0), Attempt())) == 0
