"""Settings of the interpreter and the allocator that suit a serving process."""

import ctypes
import gc
import platform
import sys

from ordinate.settings import MIB

# How long a busy thread may keep the event loop waiting for the GIL.
_SWITCH_SECONDS = 0.001
# More than the rows of a usual batch, which are then freed before the collector walks them.
_OBJECTS_PER_COLLECTION = 10_000
# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if platform.libc_ver()[0] == "glibc":
        # Keep a batch's buffers for the next one: faulting fresh pages in takes as long as the work.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * MIB)
        mallopt(_TRIM_THRESHOLD, 64 * MIB)
        mallopt(_ARENA_MAX, 1)
