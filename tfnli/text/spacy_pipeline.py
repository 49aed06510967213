"""Run a spaCy pipeline over words that are already split."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tfnli.errors import UserError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


def load_pipeline(name: str) -> "Language":
    """A spaCy pipeline, by package name or folder."""
    import spacy  # two seconds that other users of this package should not pay

    try:
        return spacy.load(name, exclude=["ner"])
    except OSError:
        raise UserError(
            f"no spaCy pipeline {name!r}. Install it: python -m spacy download {name}"
        ) from None


class SpacyPipeline:
    """A spaCy pipeline with a parser, by package name or folder."""

    def __init__(self, name: str) -> None:
        import spacy

        self._nlp = load_pipeline(name)
        if "parser" not in self._nlp.pipe_names:
            raise UserError(f"spaCy pipeline {name!r} has no parser. Use en_core_web_sm.")
        meta = self._nlp.meta
        self.version = f"{meta['lang']}_{meta['name']} {meta['version']} spaCy {spacy.__version__}"
        self.relations: tuple[str, ...] = tuple(self._nlp.pipe_labels["parser"])

    def annotate(self, sentences: Iterable[Sequence[str]]) -> Iterator["Doc"]:
        """One document for each list of words, with exactly those words."""
        from spacy.tokens import Doc

        docs = (Doc(self._nlp.vocab, words=list(words)) for words in sentences)
        return self._nlp.pipe(docs, batch_size=256)
