"""Turn a GEDCOM file's own character set and line ends into UTF-8 and line feeds."""

import codecs
import re
import unicodedata
from functools import cache

from erstwhile.read.text import decode_text

_DECLARED = re.compile(rb"[\r\n]\s*1 +CHAR +([^\r\n]*)")
_CODECS = {
    "ANSEL": "ansel",
    "ANSI": "cp1252",
    "IBMPC": "cp437",
    "IBM": "cp437",
    "IBMDOS": "cp437",
    "MSDOS": "cp850",
    "MACINTOSH": "mac_roman",
    "ISO88592": "iso8859_2",
    "WINDOWS1250": "cp1250",
    "WINDOWS1251": "cp1251",
}
# The standard tells UTF-16 by how the opening "0" is written, with or without a mark.
_WIDE = {
    b"0\0": "utf_16_le",
    b"\0" + b"0": "utf_16_be",
    codecs.BOM_UTF16_LE: "utf_16",
    codecs.BOM_UTF16_BE: "utf_16",
}
_CONC = r"[\r\n]+[0-9]+ CONC "


def to_utf8(data: bytes, name: str) -> bytes:
    """Valid UTF-8 is taken as such, since an editor saves it without changing the header."""
    if wide := _WIDE.get(data[:2]):
        data = data.decode(wide, errors="replace").encode()
    elif not _is_utf8(data):
        data = _decode_as_declared(data, name).encode()
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").rstrip(b"\x1a")
    return data.replace(b"\r\n", b"\n").replace(b"\n\r", b"\n").replace(b"\r", b"\n")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _decode_as_declared(data: bytes, name: str) -> str:
    declared = _DECLARED.search(data)
    charset = re.sub(rb"\W|_", b"", declared[1]).decode().upper() if declared else "ANSEL"
    codec = _CODECS.get(charset)
    if codec == "ansel":
        # An accent comes before its letter, even across a line that was split.
        text = re.sub(rf"([\xe0-\xfe]{{1,3}})({_CONC})", r"\2\1", data.decode("latin_1"))
        return re.sub(r"[\x80-\xff]+[ -~]?", lambda run: _decode_ansel(run[0]), text)
    if codec:
        return data.decode(codec, errors="replace")
    # Some programs split a long line in the middle of a character.
    rejoined = re.sub(rf"({_CONC})([\x80-\xbf]+)".encode(), rb"\2\1", data)
    return decode_text(rejoined, name)


@cache
def _decode_ansel(run: str) -> str:
    from ansel.encodings.gedcom import Codec

    text, _ = Codec().decode(run.encode("latin_1"), "replace")
    return unicodedata.normalize("NFC", text)
