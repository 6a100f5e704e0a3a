"""Bytes to text."""

from erstwhile.errors import ErstwhileError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_HEAD_BYTES, _SIGNATURE_BYTES = 2**20, 256
_ANY_MESS = 10.0  # Names and codes look messy to a detector that expects prose.


def decode_text(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Only UTF-16 has zero bytes, and its start is enough to tell it by.
    sample = data[:_HEAD_BYTES] if b"\0" in data[:_SIGNATURE_BYTES] else data
    best = from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=_ANY_MESS, preemptive_behaviour=False
    ).best()
    try:
        return data.decode(best.encoding if best else "utf_8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise ErstwhileError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252: save it in UTF-8."
        ) from error
