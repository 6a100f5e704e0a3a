"""The one error that erstwhile raises."""


class ErstwhileError(Exception):
    """Bad input or settings. The message is one line that says what to do."""
