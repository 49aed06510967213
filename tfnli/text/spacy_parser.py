"""spaCy as a parser, behind a cache on disk. It calls Python, so it cannot be exported."""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfnli.cache import cached
from tfnli.text.parses import Parses
from tfnli.text.spacy_pipeline import SpacyPipeline
from tfnli.text.spans import Spans

_FEWEST_CACHED = 32  # sentences; spaCy parses fewer in less time than an entry takes to write

Parse = list[tuple[int, str, str]]  # head, relation and lemma of each word


class SpacyParser:
    """Parses from a spaCy pipeline, cached by each batch's words and the pipeline's version."""

    def __init__(self, pipeline: str) -> None:
        self._pipeline = SpacyPipeline(pipeline)
        self.name = f"spacy:{pipeline}"
        self.version = self._pipeline.version

    def __call__(self, words: Spans, batch_size: tf.Tensor) -> Parses:
        columns = tf.numpy_function(
            self._parse_flat,
            [words.values, words.counts(batch_size)],
            [tf.int32, tf.string, tf.string],
        )
        return Parses(*(tf.ensure_shape(column, [None]) for column in columns))

    def parse(self, sentences: list[list[str]]) -> list[Parse]:
        """Parse lists of words. A batch that the cache has does not reach spaCy."""

        def run() -> list[Parse]:
            distinct = list(dict.fromkeys(map(tuple, sentences)))
            parses = dict(zip(distinct, self._run_spacy(list(map(list, distinct))), strict=True))
            return [parses[tuple(words)] for words in sentences]

        def write(path: Path) -> None:
            path.write_text(json.dumps(run()), "ascii")

        if len(sentences) < _FEWEST_CACHED:
            return run()
        entry = cached("parses", [self.version, json.dumps(sentences)], write)
        return [list(map(tuple, parse)) for parse in json.loads(entry.read_bytes())]

    def _run_spacy(self, sentences: list[list[str]]) -> list[Parse]:
        return [
            [(-1 if t.head == t else t.head.i, t.dep_, t.lemma_.lower() or t.lower_) for t in doc]
            for doc in self._pipeline.annotate(sentences)
        ]

    def _parse_flat(self, words: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
        sentences = [[w.decode() for w in row] for row in np.split(words, np.cumsum(counts)[:-1])]
        entries = [entry for parse in self.parse(sentences) for entry in parse]
        return [
            np.array([head for head, _, _ in entries], np.int32),
            np.array([relation.encode() for _, relation, _ in entries], object),
            np.array([lemma.encode() for _, _, lemma in entries], object),
        ]
