"""The memory that work on large bodies and stored tables may take together, in one serving process."""

import asyncio

from ordinate.errors import Busy
from ordinate.settings import MIB, Settings

# Reading a table and storing it takes up to this many times its size.
_EXPANSION = 8
# Up to this size a body or a table is outside the budget, and never waits.
SMALL_BYTES = MIB // 4


class MemoryBudget:
    """Used from the event loop only.

    An eighth is for bodies that are still arriving, and the rest for work on whole ones. So a slow upload
    keeps no other request waiting.
    """

    def __init__(self, settings: Settings) -> None:
        self._free_for_buffers = settings.work_memory_bytes // 8
        self._free_for_work = settings.work_memory_bytes - self._free_for_buffers
        # However large one request is, it leaves room for ordinary batches.
        self._largest_share = self._free_for_work * 3 // 4
        self._wait_seconds = settings.busy_seconds
        self._freed = asyncio.Event()

    def take_buffer(self, size: int) -> bool:
        """Whether `size` more bytes may be kept in memory, until `release_buffer`. It never waits."""
        if size > self._free_for_buffers:
            return False
        self._free_for_buffers -= size
        return True

    def release_buffer(self, size: int) -> None:
        self._free_for_buffers += size

    async def admit(self, size: int, held: int = 0) -> int:
        """Wait for room to work on so many bytes, for a request that has `held` some already.

        Gives the bytes taken, which go back by `release`.
        """
        share = min(size * _EXPANSION, self._largest_share - held)
        try:
            async with asyncio.timeout(self._wait_seconds):
                while share > self._free_for_work:
                    await self._freed.wait()
        except TimeoutError:
            raise Busy(
                "The server is busy with other large requests (ORDINATE_WORK_MEMORY_BYTES). Try again soon.",
                code="server_busy",
            ) from None
        self._free_for_work -= share
        return share

    def release(self, share: int) -> None:
        self._free_for_work += share
        self._freed.set()
        self._freed.clear()
