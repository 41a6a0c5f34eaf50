"""Counts and users' text in a terminal."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer the terminal."""
    return text if text.isprintable() else repr(text)


def stale_text(reason: str) -> str:
    return f"the model no longer fits: {reason}; collect true positions and run `radiofix retrain`"
