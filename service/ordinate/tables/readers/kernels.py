"""The compiled loops of the text reader. A cell is the bytes from its start up to its end."""

import numpy as np
from numpy.typing import NDArray

from ordinate.compiled import bare_helper, kernel

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.intp]

PLAIN, UNSURE, NOT_PLAIN = 0, 1, 2
_TOO_LONG = 9 * 10**17
_POWERS = np.array([float(10**power) for power in range(23)])
_ZERO, _NINE, _MINUS, _PLUS, _QUOTE, _SPACE, _RETURN, _LINE_FEED, _POINT = b'09-+" \r\n.'
_TEXT = "Array(u1, 1, 'C', readonly=True)"


@kernel(f"intp({_TEXT}, b1[::1], intp[::1])", bare=True)
def find_ends(chars: Bytes, ends_cell: NDArray[np.bool_], ends: Offsets) -> int:
    """Fill `ends` with the offset of each unquoted byte that `ends_cell` marks, and return their count.

    The count is -1 if a quote neither opens a cell, closes one nor is doubled, or a line ends with CR alone.
    """
    count, outside = 0, True
    for at in range(len(chars)):
        char = chars[at]
        if char == _QUOTE:
            beside = chars[at - 1] if outside else chars[at + 1]
            if not (ends_cell[beside] or beside in (_QUOTE, _RETURN)):
                return -1
            outside = not outside
        elif char == _RETURN and outside and chars[at + 1] != _LINE_FEED:
            return -1
        ends[np.uintp(count)] = at
        count += ends_cell[char] & outside
    return count if outside else -1


@bare_helper()
def _stripped(chars: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and chars[np.uintp(start)] <= _SPACE:
        start += 1
    while start < end and chars[np.uintp(end - 1)] <= _SPACE:
        end -= 1
    return start, end


@bare_helper()
def _digits(chars: Bytes, at: int, number: int) -> tuple[int, int]:
    """Append a run of digits to a number. Every block ends with a line feed, which stops the run."""
    while _ZERO <= chars[np.uintp(at)] <= _NINE:
        number = min(10 * number + (chars[np.uintp(at)] - _ZERO), _TOO_LONG)
        at += 1
    return at, number


@bare_helper()
def _long_digits(chars: Bytes, at: int, end: int, number: int) -> tuple[int, int]:
    """`_digits`, eight at a time in one machine word while they last (Lemire 2021)."""
    while at + 8 <= end and number < _TOO_LONG // 10**8 - 1:
        word = np.uint64(0)
        for place in range(8):
            word |= np.uint64(chars[np.uintp(at + place)]) << np.uint64(8 * place)
        digits = word - np.uint64(0x3030303030303030)
        if (digits | (word + np.uint64(0x4646464646464646))) & np.uint64(0x8080808080808080):
            break
        pairs = (digits * np.uint64(10) + (digits >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
        fours = (pairs * np.uint64(100) + (pairs >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
        eight = (fours * np.uint64(10**4) + (fours >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
        at, number = at + 8, number * 10**8 + int(np.int64(eight))
    return _digits(chars, at, number)


@bare_helper()
def _halves(value: float) -> tuple[float, float]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


@bare_helper()
def _divide(number: int, power: float) -> float:
    """The float nearest to the quotient, or NaN if it is too close to a tie to tell.

    A number that a float holds exactly needs one division. A longer one is corrected by the
    remainder, which Dekker's product gives exactly.
    """
    rounded = float(number)
    quotient = rounded / power
    if number <= 2**53:
        return quotient
    (a, b), (c, d), product = _halves(quotient), _halves(power), quotient * power
    lost = ((a * c - product) + a * d + b * c) + b * d
    step = (((rounded - product) - lost) + (number - int(rounded))) / power
    return quotient + step if quotient + step * (1 - 1e-9) == quotient + step * (1 + 1e-9) else np.nan


@bare_helper()
def _parse(chars: Bytes, start: int, end: int, mark: int, doubt_thousands: bool) -> tuple[float, int]:
    """A cell's value and verdict."""
    start, end = _stripped(chars, start, end)
    if start < end and chars[np.uintp(start)] == _QUOTE:
        start, end = _stripped(chars, start + 1, end - 1)
    if start == end:
        return np.nan, PLAIN
    lead = chars[np.uintp(start)]
    first = start + ((lead == _MINUS) | (lead == _PLUS))
    at, number = _digits(chars, first, 0)
    whole, places = at - first, 0
    if at < end and chars[np.uintp(at)] == mark:
        after, number = _long_digits(chars, at + 1, end, number)
        at, places = after, after - at - 1
    elif at < end and chars[np.uintp(at)] == _POINT:
        return np.nan, NOT_PLAIN
    elif lead == _ZERO and whole > 1:
        return np.nan, NOT_PLAIN  # A code, such as 01234.
    if doubt_thousands and places == 3 and 0 < whole <= 3 and chars[np.uintp(first)] != _ZERO:
        return np.nan, NOT_PLAIN
    if at != end or whole + places == 0 or number == _TOO_LONG or places >= len(_POWERS):
        return np.nan, UNSURE
    value = _divide(number, _POWERS[places]) * (1 - 2 * int(lead == _MINUS))
    return value, UNSURE if np.isnan(value) else PLAIN


@kernel(f"void({_TEXT}, intp[:, ::1], intp[:, ::1], intp[::1], intp, b1, f8[:, ::1], u1[:, ::1])", bare=True)
def parse_plain(
    chars: Bytes,
    starts: Offsets,
    ends: Offsets,
    columns: Offsets,
    mark: int,
    doubt_thousands: bool,
    values: NDArray[np.float64],
    verdicts: Bytes,
) -> None:
    """Fill `values` and `verdicts`, both (columns, rows), from `starts` and `ends`, both (rows, width).

    UNSURE leaves a cell to a full parser: an exponent, a long number, a word. With `doubt_thousands`,
    a cell such as 1.250 is NOT_PLAIN.
    """
    for row in range(starts.shape[0]):
        for place in range(len(columns)):
            column = np.uintp(columns[place])
            start, end = starts[row, column], ends[row, column]
            values[place, row], verdicts[place, row] = _parse(chars, start, end, mark, doubt_thousands)


@kernel(f"void({_TEXT}, intp[::1], intp[::1], u1[::1])", bare=True)
def copy_as_lines(chars: Bytes, starts: Offsets, ends: Offsets, out: Bytes) -> None:
    """Copy the cells to `out`, each followed by a line feed."""
    at = np.uintp(0)
    for cell in range(len(starts)):
        for source in range(starts[cell], ends[cell]):
            out[at] = chars[np.uintp(source)]
            at += np.uintp(1)
        out[at] = _LINE_FEED
        at += np.uintp(1)
