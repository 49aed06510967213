"""spaCy as a parser, behind a cache on disk. It calls Python, so it cannot be exported."""

import contextlib
import hashlib
import json
import logging
import sqlite3

import numpy as np
import tensorflow as tf

from tfnli.storage import cache_dir
from tfnli.text.parses import Parses
from tfnli.text.spacy_pipeline import SpacyPipeline
from tfnli.text.spans import Spans

logger = logging.getLogger(__name__)

Parse = list[tuple[int, str, str]]  # head, relation and lemma of each word


class SpacyParser:
    """Parses from a spaCy pipeline, cached by the words and the pipeline's version."""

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
        """Parse lists of words; only those that the cache lacks reach spaCy."""
        path = cache_dir("parses") / "spacy.sqlite"
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=60)) as cache, cache:
                return self._parse_through(cache, sentences)
        except sqlite3.DatabaseError as error:
            logger.warning("parsing without the cache %s (%s). You may delete it.", path, error)
            return self._run_spacy(sentences)

    def _parse_through(self, cache: sqlite3.Connection, sentences: list[list[str]]) -> list[Parse]:
        cache.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, parse TEXT)")
        keys = [hashlib.sha256(json.dumps([self.version, s]).encode()).digest() for s in sentences]
        parses, missing = {}, {}
        for key, words in zip(keys, sentences, strict=True):
            row = cache.execute("SELECT parse FROM parses WHERE key = ?", (key,)).fetchone()
            if row:
                parses[key] = [tuple(entry) for entry in json.loads(row[0])]
            else:
                missing[key] = words
        for key, parse in zip(missing, self._run_spacy(list(missing.values())), strict=True):
            cache.execute("INSERT OR REPLACE INTO parses VALUES (?, ?)", (key, json.dumps(parse)))
            parses[key] = parse
        return [parses[key] for key in keys]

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
