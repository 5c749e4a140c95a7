import gzip
import json
from contextlib import closing

import pytest

from pytest_alicebench.contests.payload import Example
from pytest_alicebench.execution.runner import Runner
from pytest_alicebench.judges import contest
from tests.contests import published

SUMS = [Example(input="1\n2\n", output="3\n"), Example(input="40\n2\n", output="42\n")]
SUM = "int(input()) + int(input())"


@pytest.fixture(scope="module")
def failure(backend):
    with closing(Runner(backend)) as runner:
        yield lambda code, function=None, tests=SUMS: contest.failure(
            runner, code, function, tests, tolerant=False
        )


@pytest.mark.parametrize(
    "code",
    [
        f"print({SUM})",
        "print(sum(int(line) for line in sys.stdin))",
        "read = sys.stdin.buffer.readline\nprint(int(read()) + int(read()))",
        "print(sum(map(int, open(0))))",
        "print(int(input()) + int(stdin.read()))",
        "import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split())))",
        f"sys.stdout.buffer.write(b'%d' % ({SUM}))",
        f"out = open(1, 'w', closefd=False)\nout.write(str({SUM}))",
        f"n = 0\ndef add():\n    global n\n    n += {SUM}\nif __name__ == '__main__': add(); print(n)",
        f"import threading, time\nthreading.Thread(target=lambda: time.sleep(.05) or print({SUM})).start()",
        f"import atexit\natexit.register(print, {SUM})",
        f"print({SUM})\nexit()\nprint('more')",
        f"print('debug', file=sys.stderr)\nprint({SUM}, end=' \\r\\n\\n')",
        f"from __future__ import annotations\nprint(pow({SUM}, 1, 100) + len(deque()))",
        f"def down(n): return n and down(n - 1)\nprint({SUM} + down(20000))",
        f"math.seen = getattr(math, 'seen', 0) + 1\nprint(({SUM}) * math.seen)",
    ],
)
def test_every_usual_way_to_read_and_write_works(failure, code):
    assert failure(code) is None


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (" \n", "no code"),
        ("print(3)", "test 2 of 2: wrong answer"),
        ("import os; os._exit(0)", "test 1 of 2: wrong answer"),
        (f"print({SUM}); 1 / 0", "ZeroDivisionError: division by zero (line 1)"),
        ("import os; os._exit(5)", "exit status 5"),
        ("print(*range(100), sep='\\n')", "test 1 of 2: wrong answer"),
        ("print(3); print(42)", "test 1 of 2: wrong answer"),
        (f"print({SUM}); exit(3)", "SystemExit: 3"),
        ("print(", "loading: SyntaxError"),
        ("while True: print('x' * 10**6)", "test 1 of 2"),
    ],
)
def test_wrong_programs_fail_with_the_cause(failure, code, reason):
    assert reason in failure(code)


@pytest.mark.parametrize("function", [None, "add"])
def test_an_endless_loop_is_stopped(failure, monkeypatch, function):
    monkeypatch.setattr(contest, "TEST_CPU_S", 0.2)
    code = "def add(*_):\n    while True: pass\n" + ("" if function else "add()")
    assert failure(code, function) == "test 1 of 2: timed out (CPU limit)"


def test_integers_may_have_any_length(failure):
    tests = [Example(input="5000", output="1" + "0" * 5000)]
    assert failure("print(10 ** int(input()))", tests=tests) is None
    assert failure("def power(n): return 10 ** n", "power", tests) is None
    assert failure("def power(n): return 10 ** n + 1", "power", tests)


def test_a_method_gets_json_arguments_and_may_return_a_tuple(failure):
    code = (
        "class Solution:\n    def swap(self, a: List[int], b: str):\n        print('x')\n        return b, a"
    )
    assert failure(code, "swap", [Example(input='[1, 2]\n"x"', output='["x", [1, 2]]')]) is None


def test_an_object_that_equals_everything_is_wrong(failure):
    code = "class Same(int):\n    def __eq__(self, other): return True\ndef add(a, b): return Same()"
    assert failure(code, "add") == "test 1 of 2: wrong answer"


def test_published_failures_fail_and_published_passes_pass(failure, public_data):
    graded = public_data / "livecodebench" / "o1-mini-2024-09-12.eval_all.json.gz"
    rows = json.loads(gzip.decompress(graded.read_bytes()))
    failing = [(row, [test]) for row in rows if (test := published.failed_test(row))][::5]
    passing = [(row, published.samples(row)[:1]) for row in rows if row["graded_list"] == [True]][::24]
    passing = [(row, tests) for row, tests in passing if tests]
    assert (len(failing), len(passing)) == (43, 25)
    for row, tests in failing + passing:
        reason = failure(row["code_list"][0], published.function_of(row), tests)
        # The official grader did not wait for the thread that prints this one's right answer.
        passes = row["graded_list"] == [True] or row["question_id"] == "abc368_f"
        assert (reason is None) == passes, (row["question_id"], reason)
