"""How far a training has come, from 0 to 1."""

from collections.abc import Callable

Progress = Callable[[float], None]


def part(progress: Progress, start: float, end: float) -> Progress:
    """Report one stage's progress as a part of the whole."""
    return lambda share: progress(start + (end - start) * share)


def parts(progress: Progress, count: int) -> list[Progress]:
    """The same, for `count` stages of equal length."""
    return [part(progress, i / count, (i + 1) / count) for i in range(count)]
