"""Counts and users' text in a terminal."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer the terminal."""
    return text if text.isprintable() else repr(text)
