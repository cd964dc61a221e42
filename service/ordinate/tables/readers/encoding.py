"""Bytes to UTF-8 text."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice

from ordinate.errors import ErrorEntry
from ordinate.formatting import quote
from ordinate.tables.errors import Unreadable
from ordinate.tables.grid import Wanted

_WESTERN = "cp1252"
_LEGACY = [_WESTERN, "cp1250", "cp1251", "gb18030", "cp932"]
# UTF-32's marks come first, since one of them starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_FIELD_PAST_ASCII = re.compile(rb'(?<![^,;\t\r\n"])[^,;\t\r\n"\x80-\xff]*+[\x80-\xff][^,;\t\r\n"]*+')
_SAMPLED_FIELDS = 20_000
_LEAST_CONFIDENCE = 0.005


@dataclass(frozen=True)
class DecodedText:
    """`marked` says that the file was not bare UTF-8, so the program that wrote it may need a mark."""

    utf8: bytes
    marked: bool
    legacy_encoding: str | None


def decode(data: bytes, wanted: Wanted) -> DecodedText:
    """By the file's byte-order mark, else as UTF-8 if it is valid, else by `encoding` or as training did."""
    mark = next((each for each in _MARKS if data.startswith(each)), b"")
    encoding = _MARKS.get(mark) or _unmarked_encoding(data, wanted)
    if encoding != "utf-8" or not data.isascii():
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
            data = text.encode() if mark or encoding != "utf-8" else data
        except UnicodeError as error:
            raise _undecodable(data, encoding, getattr(error, "start", 0)) from None
    data = data.replace(b"\0", b"").removesuffix(b"\x1a")  # Padding, and the end mark of DOS.
    legacy_encoding = None if encoding.startswith("utf") else encoding
    return DecodedText(data, bool(mark) or encoding != "utf-8", legacy_encoding)


def _unmarked_encoding(data: bytes, wanted: Wanted) -> str:
    told = wanted.options.encoding and codecs.lookup(wanted.options.encoding).name
    if told and (told.startswith("utf") or data.isascii()):
        return told
    # A retraining reuses `encoding`, and must not garble an export that has since moved to UTF-8.
    if data.isascii() or _decodes(data, "utf-8"):
        return "utf-8"
    if told:
        return told
    # The detector judges prose, so numbers and repeats only mislead it.
    found = islice(_FIELD_PAST_ASCII.finditer(data), _SAMPLED_FIELDS)
    fields = list(dict.fromkeys(each[0] for each in found))
    if _is_utf8_with_strays(fields):
        return "utf-8"
    sample = b" ".join(fields)
    if wanted.trained_encoding and _decodes(sample, wanted.trained_encoding):
        return wanted.trained_encoding
    return _detect(sample)


def _detect(sample: bytes) -> str:
    """A lone £ or è fits several encodings, so any other must do clearly better than the Western one."""
    import chardet

    guesses = chardet.detect_all(sample, include_encodings=_LEGACY, ignore_threshold=True)
    scores = {
        codecs.lookup(each["encoding"]).name: each["confidence"] for each in guesses if each["encoding"]
    }
    if _decodes(sample, _WESTERN):
        scores[_WESTERN] = max(2 * scores.get(_WESTERN, 0), _LEAST_CONFIDENCE)
    return max(scores, key=scores.__getitem__, default=_WESTERN)


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def _is_utf8_with_strays(fields: list[bytes]) -> bool:
    """Legacy text is valid UTF-8 only by chance, and seldom for a whole field."""
    strays = sum(len(field) - len(field.decode(errors="ignore").encode()) for field in fields)
    sound = fields if strays <= 1 else [field for field in fields if _decodes(field, "utf-8")]
    past_ascii = sum(byte > 127 for field in sound for byte in field.decode(errors="ignore").encode())
    return past_ascii > strays


def _undecodable(data: bytes, encoding: str, at: int) -> Unreadable:
    line = data[:at].decode(encoding, errors="replace").count("\n") + 1
    message = f"has a byte that is not valid in {quote(encoding)}"
    return Unreadable(
        f"Line {line} {message}. Correct it, or give the file's `encoding`.",
        [ErrorEntry(f"The line {message}.", line=line)],
        code="invalid_encoding",
        options=["encoding"],
    )
