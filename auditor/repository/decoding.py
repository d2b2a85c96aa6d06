"""Bytes to text, whichever way an editor saved them."""

import codecs

from auditor.syntax.errors import MalformedError

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    if encoding := _wide_encoding(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            raise MalformedError(f"it starts as {encoding.upper()} but does not go on so") from error
    else:
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero byte beside each ASCII character.
    even, odd = data[0:8:2], data[1:8:2]
    if odd and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if odd and all(odd) and not any(even) else None


def saved_form(data: bytes) -> tuple[bytes, str]:
    """A file's byte order mark, and an encoding that gives back the very same bytes."""
    exact = (
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    )
    if found := next((each for each in exact if data.startswith(each[0])), None):
        return found
    mark = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8)
    try:
        data.decode(encoding := _wide_encoding(data) or "utf-8")
    except UnicodeDecodeError:
        encoding = "latin-1"
    return mark, encoding
