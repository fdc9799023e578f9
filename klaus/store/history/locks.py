"""Locks on open files. The system releases one when its process ends, however that happens."""

from __future__ import annotations

import os
import sys
import time

# Windows refuses to read a locked byte, so the lock lies beyond the end of any file.
_FAR_BYTE = 1 << 40

if sys.platform == "win32":
    import errno
    import msvcrt

    def try_lock(descriptor: int, *, shared: bool = False) -> bool:
        """Windows has no shared lock of this kind. It moves the file's position."""
        os.lseek(descriptor, _FAR_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            # A lock that is taken gives EACCES, but Wine sets no number at all.
            if error.errno == errno.EINVAL:
                raise
            return False
        return True

    def unlock(descriptor: int) -> None:
        os.lseek(descriptor, _FAR_BYTE, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def try_lock(descriptor: int, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def lock(descriptor: int) -> bool:
    """False on a file system that has no locks. It polls, as Windows's own way of waiting sleeps a whole second."""
    try:
        while not try_lock(descriptor):
            time.sleep(0.001)
    except OSError:
        return False
    return True
