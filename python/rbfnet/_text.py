"""Showing text that came from a user or a file."""


def printable(value: object) -> str:
    """One line, with an escape in place of each character that could steer a terminal or has no shape."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(value))
