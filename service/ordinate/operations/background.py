"""The loops that run beside a server's requests."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ordinate.logs import log


def repeat(what: str, seconds: float, step: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
    """Run `step` until the task is cancelled. It goes on after errors, and logs the first of each streak."""

    async def loop() -> None:
        failing = False
        while True:
            await asyncio.sleep(seconds)
            try:
                await step()
                failing = False
            except Exception as error:
                if not failing:
                    log(f"{what} failed", level=logging.WARNING, error=error)
                failing = True

    return asyncio.create_task(loop(), name=what)
