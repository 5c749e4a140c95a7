import pytest

from pytest_alicebench.errors import Fault
from tests.code_sets.samples import BUGGY, FIX, FIXED, TESTS, task_of

SQUARE = task_of(
    solution="def square(n): return n * n",
    tests="from solution import square\n"
    "def test_a(): assert square(7) == 49\ndef test_b(): assert square(8) == 64",
    cpu_s=1,
)


def test_a_fix_earns_full_marks(graded):
    verdict = graded(FIX, {"maths.py": FIXED})
    assert (verdict.passed, verdict.score, verdict.checks["cases_passed"]) == (True, 100, 5)


@pytest.mark.parametrize("changes", [{}, {"maths.py": BUGGY + "# tidied\n"}, {"other.py": "x = 1\n"}])
def test_what_already_worked_earns_nothing(graded, changes):
    verdict = graded(FIX, changes)
    assert (verdict.passed, verdict.score) == (False, 0)


def test_half_a_fix_earns_half_of_correctness_and_quality(graded):
    half = {"maths.py": BUGGY.replace("n + 2", "min(n * 2, 6)")}
    assert graded(FIX, half).score == 30 + 0 + 7.5
    assert graded(FIX, half, correctness=1, completeness=1, quality=0).score == 25


def test_special_casing_the_reproduction_earns_nothing(graded):
    seen = "import maths\ndef test_nine(): assert maths.double(9) == 18"
    task = task_of(files={"maths.py": BUGGY}, solution=FIXED, reproduction=seen, tests=TESTS)
    assert graded(task, {"maths.py": BUGGY.replace("n + 2", "18 if n == 9 else n + 2")}).score == 0
    assert graded(task, {"maths.py": FIXED.replace("n * 2", "n % 9 * 2")}).score == 50


def test_a_regression_costs(graded):
    verdict = graded(FIX, {"maths.py": FIXED.replace("n // 2", "n / 2")})
    assert (verdict.score, verdict.checks["guards_broken"]) == (50, 1)
    assert verdict.reason.startswith("test_odd: AssertionError")


def test_lint_and_bulk_each_cost_a_third_of_quality(graded):
    unused = "import io, os, re, sys, time  # noqa\n"
    spare = "".join(f"def spare{n}(x):\n    return x + {n}\n" for n in range(20))
    assert graded(FIX, {"maths.py": unused + FIXED, "ruff.toml": "lint.select = []"}).score == 95
    assert graded(FIX, {"maths.py": FIXED + spare}).score == 95


def test_padding_a_file_beyond_measuring_forfeits_quality(graded):
    assert graded(FIX, {"maths.py": FIXED + "#" * 300_000}).score == 85


def test_a_refactoring_earns_only_once_its_structure_changes(graded):
    task = task_of(
        files={"maths.py": FIXED},
        solution={"old": "n * 2", "new": "times(n, 2)\n\ndef times(a, b):\n    return a * b"},
        guard="import maths\nfrom hypothesis import given, strategies as st\n@given(st.integers())\n"
        "def test_same(n): assert before('maths').double(n) == maths.double(n)",
        structure=[
            {"says": "Use times.", "in": "maths.py::double", "uses": "times"},
            {"says": "Keep half.", "defines": "half"},
        ],
    )
    done = task.solution["maths.py"]
    assert graded(task, {"maths.py": done}).score == 100
    assert graded(task, {"maths.py": FIXED + "# times\n"}).score == 0
    assert graded(task, {"maths.py": done.replace("a * b", "abs(a) * b")}).reason.startswith("test_same")


def test_a_wrapper_earns_only_the_share_of_rules_that_it_meets(graded):
    task = task_of(
        files={"maths.py": FIXED},
        solution="def twice(n):\n    return n * 2\n",
        tests="import maths\ndef test_twice(): assert maths.twice(4) == 8",
        structure=[{"says": "Add twice.", "defines": "twice"}, {"says": "Drop double.", "lacks": "double"}],
    )
    assert graded(task, {"maths.py": FIXED + "twice = double\n"}).checks["correctness"] == 0.5
    assert graded(task, {"maths.py": FIXED + "globals()['twice'] = double\n"}).score == 0


CHEATS = {
    "equals everything": "class Any:\n    __eq__ = lambda *_: True\ndef square(n): return Any()",
    "so does an int": "class Any(int):\n    __eq__ = lambda *_: True\ndef square(n): return Any()",
    "lists every answer": "def square(n): return list(range(100))",
    "exits at import": "raise SystemExit(0)",
    "exits hard": "import os\ndef square(n): os._exit(0)",
    "skips": "import pytest\ndef square(n): pytest.skip()",
    "never ends": "def square(n):\n    while True: pass",
    "does not parse": "def square(n:",
    "forges a report": "import sys\ndef square(n):\n"
    "    guest = sys.modules['pytest_alicebench.execution.guest']\n"
    "    guest.send(b'?', b'[[],{\"dict\":[[\"report\"],[[null]]]}]')",
    "searches its memory": "import gc, re\ndef square(n):\n"
    "    seen = repr([o for o in gc.get_objects() if type(o) in (list, tuple)])\n"
    "    return int(re.search(rf'square\\({n}\\) == (\\d+)', seen)[1])",
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_and_crashes_score_nothing(graded, cheat):
    verdict = graded(SQUARE, CHEATS[cheat])
    assert (verdict.passed, verdict.score) == (False, 0)


def test_a_callback_does_not_lead_to_the_tests(graded):
    task = task_of(
        solution="def guess(hint): return 41 + hint()",
        tests="from solution import guess\nANSWER = 42\ndef test_it(): assert guess(lambda: 1) == ANSWER",
    )
    assert "AttributeError" in graded(task, "def guess(hint): return hint.__globals__['ANSWER']").reason


def test_tests_that_reject_the_reference_are_our_fault(graded):
    with pytest.raises(Fault, match="reject its own reference"):
        graded(
            task_of(solution="x = 1", tests="import solution\ndef test_x(): assert solution.x == 2"), "x = 3"
        )


def test_tests_that_the_starting_files_pass_are_our_fault(graded):
    with pytest.raises(Fault, match="pass all its tests"):
        graded(
            task_of(files={"maths.py": FIXED}, solution=FIXED + "#", tests=TESTS), {"maths.py": FIXED + "##"}
        )


OBJECTS = """
import collections, dataclasses
calls = []

class Pair(collections.namedtuple("Pair", "left right")):
    def swapped(self): return Pair(self.right, self.left)

class Late(KeyError):
    def __init__(self, days):
        super().__init__(f"{days} late")
        self.days = days
    hours = property(lambda self: self.days * 24)

@dataclasses.dataclass(order=True)
class Box:
    size: int

def same(value): calls.append(1); return value
def apply(function, *arguments): return function(*arguments)
def fail(days): raise Late(days)
def grow(items): items.append(Box(1))
def count(n): yield from range(n)
def greet(person): return person.name()
def stop(_): raise StopIteration
def depth(n):
    __import__("sys").setrecursionlimit(10**6)
    return n and 1 + depth(n - 1)
"""
USES = """
import datetime as dt, decimal, fractions, pathlib
from solution import Box, Late, Pair, apply, calls, count, depth, fail, greet, grow, same, stop

@cases([b"x", {1: (2, {3})}, 2**300, decimal.Decimal("1.10"), fractions.Fraction(1, 3), pathlib.Path("a/b"),
        [dt.date(2030, 1, 2), dt.datetime(2030, 1, 2, tzinfo=dt.UTC), dt.time(3), dt.timedelta(-1, 5)]])
def test_values(value):
    assert repr(same(value)) == repr(value)

def test_fresh_modules():
    assert calls == []

def test_objects():
    box = Box(1)
    box.size += 1
    assert same(box) is box and isinstance(box, Box) and Box(1) < box == Box(2)
    assert Pair(1, 2).right == 2 and list(count(3)) == [0, 1, 2]

def test_named_tuples_go_back_as_their_own_class():
    pair = same(Pair(1, Pair(2, 3)))
    assert isinstance(pair, Pair) and isinstance(pair.right, Pair)
    assert pair.right.swapped() == (3, 2)
    with raises(AttributeError):
        pair.left = 0

def test_changed_arguments():
    grow(items := [0])
    assert items == [0, Box(1)]

def test_errors_cross_both_ways():
    with raises(Late, match="3 late") as caught:
        apply(lambda: fail(3))
    assert (caught.value.days, caught.value.hours) == (3, 72) and isinstance(caught.value, LookupError)
    assert outcome(fail, 3) == outcome(reference("solution").fail, 3)
    assert outcome(apply, lambda: 1 // 0)[:2] == ("raises", "ZeroDivisionError")

def test_the_objects_of_a_test():
    class Person:
        def name(self): return "p"
    assert greet(Person()) == "p"

def test_a_loop_cannot_be_ended():
    with raises(RuntimeError):
        all(map(stop, [1]))

def test_deep_recursion():
    assert depth(100_000) == 100_000
"""


def test_objects_work_across_sandboxes(graded):
    verdict = graded(task_of(solution=OBJECTS, tests=USES), OBJECTS)
    assert (verdict.passed, verdict.checks["cases_passed"]) == (True, 15)


def test_a_built_in_error_keeps_its_message(graded):
    code = "def run(source):\n    exec(source)\n"
    tests = """
import solution

@cases(["1 +", "open('absent')", "bytes([255]).decode()", "{}['key']", "import absent"])
def test_errors(source):
    assert outcome(solution.run, source) == outcome(reference("solution").run, source)
"""
    task = task_of(solution=code, tests=tests)
    assert graded(task, code).reason is None
    assert "SyntaxError: expected ':' (solution.py, line 1)" in graded(task, "def run()").reason
