"""Whether a text is one that an English model can read."""

import functools
import unicodedata
from typing import Any

# Short English often looks a little like another language, so that one must be far likelier.
_ODDS_AGAINST_ENGLISH = 30
_CHARACTERS_READ = 500
_NO_LANGUAGE = "zxx"  # numbers, codes and markup


def is_blank(text: str) -> bool:
    """Whether it holds only spaces, and characters that do not show."""
    return all(unicodedata.category(character)[0] in "ZC" for character in text)


def is_foreign(text: str) -> bool:
    """Whether it is clearly not English. A word or two in Latin letters seldom is."""
    if not any(map(str.isalpha, text)):
        return False
    ranked = _identifier().rank(text[:_CHARACTERS_READ].encode(errors="ignore").decode())
    language, probability = ranked[0]
    return language != _NO_LANGUAGE and probability > _ODDS_AGAINST_ENGLISH * dict(ranked)["en"]


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
