import select
import socket
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pytest_alicebench.errors import Fault
from pytest_alicebench.execution.channel import Failed
from pytest_alicebench.execution.precedent import PureTest
from pytest_alicebench.execution.runner import ENVIRONMENT, Program, Runner, encode_inputs
from pytest_alicebench.execution.values import decode


class Wrapped:
    """The real sandbox, with a real program in front of the command."""

    def __init__(self, backend, *prefix):
        self.backend, self.prefix, self.describe, self.launches = backend, prefix, backend.describe, 0

    def launch(self, environment, command):
        self.launches += 1
        return self.backend.launch(environment, [*self.prefix, *command])


@pytest.fixture(scope="module", params=["nested", "denied"])
def either(request, backend):
    # A user namespace with no user mapped may not hold another.
    prefix = ("unshare", "--user") if request.param == "denied" else ()
    with closing(Runner(Wrapped(backend, *prefix))) as runner:
        assert call(runner, "return 1") == 1
        assert runner.nested == (request.param == "nested")
        yield runner


def limited(backend, **limits):
    return closing(Runner(backend, ENVIRONMENT.but(limits=ENVIRONMENT.limits.but(**limits))))


def call(runner, body, *arguments, cpu_s=2, total_s=5):
    source = "import ctypes, os, signal, sys, time\ndef f(*arguments):\n" + textwrap.indent(
        textwrap.dedent(body), "    "
    )
    with runner.load(Program((source,), "f"), total_s) as function:
        [answer] = function.each(encode_inputs([arguments]), [cpu_s])
    return decode(answer.body)


def test_values_keep_their_types_in_both_directions(either):
    values = ((1, 2), {1}, 1 + 2j, {1: "a"}, "x" * 1_000_000)
    assert call(either, "return arguments, repr(arguments)", *values) == (values, repr(values))


def test_candidates_share_no_files_processes_or_state(either):
    leave = """
        import math
        math.left = True
        for folder in ('.', '/tmp', '/dev/shm', os.path.expanduser('~'), '/dev', '/'):
            try:
                open(folder + '/left', 'w').close()
            except OSError:
                assert folder not in ('.', '/tmp')
        if not os.fork():
            os.setsid()
            time.sleep(30)
        return ctypes.CDLL(None).shmget(7, 4096, 0o1666) >= 0
    """
    look = """
        import math
        folders = ('.', '/tmp', '/dev/shm', os.path.expanduser('~'), '/dev', '/')
        def alive(pid):
            try:
                return not os.kill(pid, 0)
            except OSError:
                return False
        return (
            hasattr(math, 'left'),
            [folder for folder in folders if os.path.exists(folder + '/left')],
            ctypes.CDLL(None).shmget(7, 0, 0),
            any(map(alive, range(os.getpid() + 1, 50))),
        )
    """
    assert call(either, leave)
    assert call(either, look) == (False, [], -1, False)


def test_nothing_of_an_earlier_run_is_in_a_candidates_memory(runner):
    search = """
        libc, found = ctypes.CDLL(None), 0
        head, tail = (part.encode() for part in arguments)
        # Every readable page near the interpreter's arenas and heap.
        libc.sbrk.restype = ctypes.c_void_p
        reads, writes = os.pipe()
        for centre in (id(object()), id(bytes(5000)), libc.sbrk(0)):
            start = centre // 4096 * 4096
            for page in range(max(0, start - (16 << 20)), start + (16 << 20), 4096):
                if libc.write(writes, ctypes.c_void_p(page), 4096) == 4096:
                    data = os.read(reads, 4096)
                    found += any(part.startswith(tail) for part in data.split(head)[1:])
        return found
    """
    secret = ("left-", "behind")
    planted = textwrap.dedent(search).replace("libc, found", "kept = ''.join(arguments)\nlibc, found")
    assert call(runner, planted, *secret)
    assert call(runner, "return arguments * 100  # left-behind", "left-behind")
    assert call(runner, search, *secret) == 0


def test_a_candidate_has_no_capability_mount_or_network(either):
    body = """
        import socket, struct
        libc, held = ctypes.CDLL(None), ctypes.create_string_buffer(24)
        assert libc.capget(struct.pack('Ii', 0x20080522, 0), held) == 0
        mounted = libc.mount(b'tmpfs', b'/tmp', b'tmpfs', 0, None)
        return any(held.raw), mounted, libc.unshare(0x10000000), socket.socket().connect_ex(arguments) != 0
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert call(either, body, *listener.getsockname()) == (False, -1, -1, True)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("sys.exit(0)", "SystemExit: 0"),
        ("os._exit(0)", "exited with status 0"),
        ("ctypes.string_at(0)", "exited with status -11"),
        ("while True: pass", "CPU limit"),
        ("sum(range(10**12))", "CPU limit"),
        ("input()", "EOFError"),
        ("return 'x' * (40 << 20)", "over 32 MB"),
        ("while True: os.write(101, b'\\xff' * 60000)", "over 32 MB"),
        ("a = []; a.append(a); return a", "RecursionError"),
        ("import itertools; return itertools.count()", "over 100,000 items"),
    ],
)
def test_a_failure_is_named_and_the_next_candidate_runs(either, body, reason):
    with pytest.raises(Failed, match=reason):
        call(either, body, cpu_s=0.2 if reason == "CPU limit" else 5)
    assert call(either, "print('noise' * 100000); return 1") == 1


def test_what_a_candidate_writes_after_its_answer_reaches_no_other(either):
    spew = """
        if not os.fork():
            time.sleep(0.05)
            while True: os.write(101, b'=' * 60000)
        return 1
    """
    assert [call(either, spew), call(either, "time.sleep(0.2); return 2")] == [1, 2]


def test_a_candidate_cannot_end_the_warm_sandbox(backend):
    with closing(Runner(counted := Wrapped(backend))) as runner:
        assert call(runner, "os.kill(0, signal.SIGKILL); return os.getpid(), os.getppid()") == (1, 0)
        with pytest.raises(Failed):
            call(runner, "os._exit(0)")
        assert (call(runner, "return 1"), counted.launches) == (1, 1)


def test_time_limits_count_cpu_time_with_a_wider_wall_limit(backend):
    with (
        limited(backend, wall_s=3) as brief,
        closing(Runner(backend)) as runner,
        ThreadPoolExecutor() as pool,
    ):
        paused = pool.submit(call, runner, "time.sleep(2); sum(range(3 * 10**6)); return 1", cpu_s=1)
        asleep = pool.submit(call, brief, "time.sleep(1000)")
        unleashed = "signal.setitimer(signal.ITIMER_PROF, 0); signal.signal(signal.SIGXCPU, signal.SIG_IGN)\n"
        with pytest.raises(Failed, match="status -9"):
            call(runner, unleashed + "while True: pass", total_s=1)
        with pytest.raises(Failed, match="wall limit"):
            asleep.result()
        assert (paused.result(), call(brief, "return 2")) == (1, 2)


def test_a_memory_limit_ignores_the_size_of_the_parent(backend):
    ballast = b"x" * (300 << 20)
    with limited(backend, memory_mb=256) as runner:
        assert call(runner, "return 1") == 1
        with pytest.raises(Failed, match="MemoryError"):
            call(runner, "return len(bytearray(1 << 30))")
        with pytest.raises(Failed, match="No space left"):
            call(runner, "for name in 'abc': open(name, 'wb').write(bytes(30 << 20))")
    del ballast


def test_a_runner_that_cannot_start_is_a_fault(backend):
    starved = Wrapped(backend, "sh", "-c", 'ulimit -v 2000; exec "$@"', "sh")
    with closing(Runner(starved)) as runner, pytest.raises(Fault, match="did not start"):
        call(runner, "return 1")


def test_a_sandbox_that_dies_is_a_fault_if_busy_and_replaced_if_idle(either):
    def killed():
        with either.load(Program(("import time",), "time.sleep"), 5) as function:
            function.channel.sandbox.kill()
            select.select([function.channel.reads], [], [])  # Its pipe ends when all of it is gone.
            list(function.each(encode_inputs([[0]]), [1]))

    with pytest.raises(Fault, match="sandbox ended"):
        killed()
    assert call(either, "return 1") == 1
    for channel in either.idle:
        channel.sandbox.kill()
        channel.sandbox.wait()
    assert call(either, "return 2") == 2


def test_a_candidate_that_ends_a_sandbox_of_its_own_fails(backend):
    runner = Runner(Wrapped(backend, "unshare", "--user"))
    with closing(runner), pytest.raises(Failed, match="ended its sandbox"):
        call(runner, "os.kill(os.getppid(), signal.SIGKILL); time.sleep(5)")


def test_threads_get_their_own_answers(runner):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: call(runner, "return arguments[0]", n), range(60))
        assert list(answers) == list(range(60))


def test_numpy_can_be_imported_but_nothing_else_installed(runner):
    assert call(runner, "import numpy; return numpy.arange(4).sum()", cpu_s=5) == 6
    with pytest.raises(Failed, match="No module named 'pytest'"):
        call(runner, "import pytest")


def passes(test, source):
    try:
        test.check(Program((source,), "f"), 5)
    except Failed:
        return False
    return True


def test_remembered_answers_change_no_verdict(runner):
    test = PureTest(runner, Program(("def check(f):\n    assert [f(1), f(2), f(3)] == [1, 2, 3]",), "check"))
    counting = "calls = []\ndef f(n):\n    calls.append(n)\n    return len(calls) * 1.0"
    sources = [
        "f = lambda n: n",
        "f = abs",
        "f = lambda n: min(n, 2)",
        "f = lambda n: n // (n < 3)",
        counting,
    ]
    assert [passes(test, source) for source in sources] == [True, True, False, False, True]


def test_a_question_that_follows_from_another_answer_is_asked_afresh(runner):
    check = "def check(f):\n    n = f(0)\n    assert [f(n), f(1)] == [2 * n, 2]"
    test = PureTest(runner, Program((check,), "check"))
    sources = [
        "f = lambda n: 2 * n or 5",
        "f = lambda n: {0: 7, 7: 14, 1: 2}[n]",  # It raises on the 5 that is sent ahead.
        "import os\nf = lambda n: os._exit(1) if n == 7 else 2 * n or 9",
        "f = lambda n: {0: 3, 9: 6, 3: 0, 1: 2}[n]",  # Its answer to the 9 must not pass for that to 3.
    ]
    assert [passes(test, source) for source in sources] == [True, True, True, False]
