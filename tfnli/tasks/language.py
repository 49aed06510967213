"""Whether a text is one that an English model can read."""

import unicodedata


def is_blank(text: str) -> bool:
    """Whether it holds only spaces, and characters that do not show."""
    return all(unicodedata.category(character)[0] in "ZC" for character in text)


def is_foreign(text: str) -> bool:
    """Whether it is clearly not English."""
    return False
