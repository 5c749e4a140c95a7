"""The Linux calls that give each forked candidate its own namespaces, inside a sandbox."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

NEW_MOUNTS, NEW_IPC, NEW_USERS, NEW_PIDS = 0x20000, 0x8000000, 0x10000000, 0x20000000
READ_ONLY, NO_SUID_OR_DEVICES, BIND, PRIVATE = 0x1, 0x6, 0x1000, 0x40000
# mount_setattr has this number on every architecture.
MOUNT_SETATTR, AT_RECURSIVE = 442, 0x8000
CAPABILITIES_V3, NO_NEW_PRIVILEGES = 0x20080522, 38

libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | None) -> None:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    if getattr(libc, name)(*words):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def exit_on(signal: int) -> None:
    """Exit with the signal's number, even inside a long C call, and even as process 1."""
    libc.signal(signal, libc._exit)


def disown() -> None:
    """Enter a user namespace with no user mapped, which can neither hold another nor regain a capability."""
    call("unshare", NEW_USERS)
    call("capset", struct.pack("Ii", CAPABILITIES_V3, 0), bytes(24))
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def plain_fork() -> int:
    """Fork the only guest of a sandbox. What is denied here is denied to the guest too."""
    if not (child := os.fork()):
        with suppress(OSError):
            disown()
    return child


class Nest:
    """The server's own namespaces. Nothing in them is writable, so no candidate can leave a file behind."""

    def __init__(self, scratch_mb: int) -> None:
        user, group = os.getuid(), os.getgid()
        call("unshare", NEW_USERS | NEW_MOUNTS | NEW_PIDS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"1000 {user} 1")
        Path("/proc/self/gid_map").write_text(f"1000 {group} 1")
        if server := os.fork():
            os._exit(os.waitpid(server, 0)[1] and 1)
        self.pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
        call("mount", b"tmpfs", b"/proc", b"tmpfs", NO_SUID_OR_DEVICES, None)
        attributes = struct.pack("4Q", READ_ONLY, 0, PRIVATE, 0)
        call("syscall", MOUNT_SETATTR, -1, b"/", AT_RECURSIVE, attributes, len(attributes))
        _ = libc.capset, libc.prctl, libc.signal, libc._exit  # Looked up once, not after each fork.
        self.options = f"size={scratch_mb}m,nr_inodes=20000".encode()
        self.workdir = os.fsencode(Path.cwd())
        # A folder that holds the interpreter or its packages cannot be covered, and stays read-only.
        self.aliases = [
            folder.encode()
            for folder in ("/tmp", "/dev/shm")
            if Path(folder).is_dir() and not any(Path(path).is_relative_to(folder) for path in sys.path)
        ]

    def fork(self) -> int:
        """Fork process 1 of new PID, mount, IPC and user namespaces."""
        call("unshare", NEW_PIDS)
        if child := os.fork():
            call("setns", self.pids, NEW_PIDS)
            return child
        call("unshare", NEW_MOUNTS | NEW_IPC)
        call("mount", b"tmpfs", self.workdir, b"tmpfs", NO_SUID_OR_DEVICES, self.options)
        for alias in self.aliases:
            call("mount", self.workdir, alias, None, BIND, None)
        os.chdir(self.workdir)
        disown()
        return 0
