"""Fits text to the room that it has. Widths are in ems: multiples of the font's size."""

from functools import lru_cache
from unicodedata import combining, east_asian_width

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

# A browser draws what the plots' font lacks in one of its own, where no glyph is much wider than this.
_WIDEST_GLYPH = 1.16


def text_width(text: str, bold: bool = False) -> float:
    return sum(_advance(character, bold) for character in text)


def shorten(text: str, room: float, bold: bool = False) -> str:
    """A user's text on one line, without the characters that XML forbids, and cut in the middle to fit."""
    line = "".join(character if character.isprintable() else " " for character in text)
    if text_width(line, bold) <= room:
        return line
    room -= text_width("…", bold)
    tail = _fitting_prefix(line[::-1], room / 3, bold)[::-1]
    return f"{_fitting_prefix(line, room - text_width(tail, bold), bold)}…{tail}"


def wrap(text: str, room: float, bold: bool = False) -> list[str]:
    """Lines that break at spaces, or wherever they must in a long word."""
    lines = []
    while len(line := _fitting_prefix(text, room, bold) or text[:1]) < len(text):
        if " " in text[1 : len(line) + 1]:
            line = text[: text.rindex(" ", 0, len(line) + 1)]
        lines.append(line.rstrip())
        text = text[len(line) :].lstrip()
    return [*lines, text]


def _fitting_prefix(text: str, room: float, bold: bool) -> str:
    for count, character in enumerate(text):
        room -= _advance(character, bold)
        if room < 0:
            return text[:count]
    return text


@lru_cache(maxsize=4096)
def _advance(character: str, bold: bool) -> float:
    font = get_font(findfont(FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")))
    if combining(character):
        return 0
    if east_asian_width(character) in "WF" or not font.get_char_index(ord(character)):
        return _WIDEST_GLYPH
    return font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM
