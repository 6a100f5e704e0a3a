"""Bytes to text."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from erstwhile.errors import ErstwhileError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_HEAD_BYTES, _SIGNATURE_BYTES = 2**20, 256
_ANY_MESS = 10.0  # Names and codes look messy to a detector that expects prose.


def decode_text(data: bytes, name: str) -> str:
    return "".join(decode_chunks([data], name)).removeprefix("\ufeff")


def decode_chunks(chunks: Iterable[bytes], name: str) -> Iterator[str]:
    """All in the encoding of the first."""
    from charset_normalizer import from_bytes

    first = next(chunks := iter(chunks))
    sample = first[:_HEAD_BYTES] if is_wide(first) else first
    best = from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=_ANY_MESS, preemptive_behaviour=False
    ).best()
    try:
        yield from codecs.iterdecode(chain([first], chunks), best.encoding if best else "utf_8")
    except UnicodeDecodeError as error:
        raise ErstwhileError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252: save it in UTF-8."
        ) from error


def is_wide(data: bytes) -> bool:
    """Only UTF-16 has zero bytes, and its start is enough to tell it by."""
    return b"\0" in data[:_SIGNATURE_BYTES]
