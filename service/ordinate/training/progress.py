"""How far a training has come, from 0 to 1."""

from collections.abc import Callable, Sequence
from itertools import accumulate

Progress = Callable[[float], None]


def no_progress(share: float) -> None:
    """For work whose progress nobody follows."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Report one stage's progress as a part of the whole."""
    return lambda share: progress(start + (end - start) * share)


def split(progress: Progress, sizes: Sequence[float]) -> list[Progress]:
    """The same, for successive stages of these sizes."""
    ends, total = list(accumulate(sizes)), sum(sizes) or 1
    return [part(progress, (end - size) / total, end / total) for size, end in zip(sizes, ends, strict=True)]
