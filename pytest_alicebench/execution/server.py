"""The warm interpreter in a sandbox, which forks one guest after another and relays its pipes.

The kernel splices every byte across, so no program, input or answer enters the memory that guests inherit.
Each frame is a length and that many bytes. An empty frame from the host stops the guest. An empty frame to
the host says that the guest is gone, and its exit status follows.
"""

import fcntl
import gc
import os
import select
import signal
import termios
from contextlib import suppress
from importlib import import_module

from pytest_alicebench.execution.guest import FROM_HOST, TO_HOST, rehearse, serve
from pytest_alicebench.execution.isolation import Nest, plain_fork
from pytest_alicebench.execution.wire import LENGTH

# Imported once here, rather than by every other candidate.
WARM = ("bisect", "collections", "copy", "functools", "heapq", "math", "re", "string", "typing")


def main(mode: str, memory_mb: str, scratch_mb: str) -> None:
    nest = Nest(int(scratch_mb)) if mode == "nested" else None
    null = os.open(os.devnull, os.O_RDWR)
    for name in WARM:
        import_module(name)
    rehearse()
    # Each answer would otherwise put its guest off the core, to be relayed alone. Some kernels lack this.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    gc.freeze()
    while True:
        (guest_reads, requests), (replies, guest_writes) = os.pipe(), os.pipe()
        if not (guest := nest.fork() if nest else plain_fork()):
            os.setsid()
            for stream in range(3):
                os.dup2(null, stream)
            os.dup2(guest_reads, FROM_HOST)
            os.dup2(guest_writes, TO_HOST)
            os.closerange(3, FROM_HOST)
            serve(int(memory_mb))
        os.close(guest_reads)
        os.close(guest_writes)
        stopped = relay(requests, replies, null)
        os.kill(guest, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(guest, 0)[1])
        os.write(1, LENGTH.pack(0) + LENGTH.pack(status))
        os.close(requests)
        os.close(replies)
        while not stopped:
            stopped = not forward(null, null)
        if not nest:
            return


def relay(requests: int, replies: int, null: int) -> bool:
    """Pass frames until the host stops the guest (True), or the guest ends by itself."""
    while True:
        ready = select.select([0, replies], [], [])[0]
        if 0 in ready and not forward(requests, null):
            return True
        if replies in ready:
            header = fcntl.ioctl(replies, termios.FIONREAD, bytes(LENGTH.size))
            if not (size := LENGTH.unpack(header)[0]):
                return False
            os.write(1, header)
            while size:
                size -= os.splice(replies, 1, size)


def forward(target: int, null: int) -> bool:
    """Move one frame from the host. False if it was the order to stop."""
    header = b""
    while len(header) < LENGTH.size:
        header += os.read(0, LENGTH.size - len(header)) or os._exit(0)
    size = left = LENGTH.unpack(header)[0]
    while left:
        try:
            left -= os.splice(0, target, left) or os._exit(0)
        except BrokenPipeError:
            target = null
    return bool(size)
