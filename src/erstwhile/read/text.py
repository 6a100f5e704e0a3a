"""Bytes to text."""

from erstwhile.errors import ErstwhileError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_ANY_MESS = 10.0  # Names and codes look messy to a detector that expects prose.


def decode_text(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    decoded = from_bytes(
        data, cp_isolation=ENCODINGS, threshold=_ANY_MESS, preemptive_behaviour=False
    ).best()
    if decoded is None:
        raise ErstwhileError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252: save it in UTF-8."
        )
    return str(decoded)
