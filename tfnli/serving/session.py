"""Run an export the way TF Serving does: through a session, with none of the model's Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the tokenizer's ops)
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

from tfnli.errors import UserError
from tfnli.serving.names import INPUT_NAMES, OUTPUT_NAMES, READING_SIGNATURE_NAME, SIGNATURE_NAME
from tfnli.text.batching import to_tensor

Texts = Sequence[str | bytes] | np.ndarray

# Which of these the loader raises depends on which file is damaged, and how.
_LOAD_ERRORS = (OSError, DecodeError, LookupError, RuntimeError, ValueError, tf.errors.OpError)


class SavedModelSession:
    """One version of an export, with its variables restored and its tables filled.

    `run` may be called from several threads.

    Attributes:
        signatures: each `SignatureDef` by its name.
        signature: that of `serving_default`.

    Example:
        with SavedModelSession(Path("exports/nli/1")) as session:
            session.run(["A dog runs."], ["An animal moves."])["label"]  # [b"entailment"]
    """

    def __init__(self, version_dir: Path) -> None:
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            self.signatures = self._load(version_dir)
            self.signature = self.signatures[SIGNATURE_NAME]
        except BaseException:
            self.close()
            raise

    def run(self, premises: Texts, hypotheses: Texts) -> dict[str, np.ndarray]:
        """The signature's outputs for one batch. Strings come back as bytes."""
        return self._run(self.signature, premises, hypotheses)

    def read(self, premises: Texts, hypotheses: Texts) -> dict[str, np.ndarray]:
        """The outputs of the `reading` signature: each pair's words, parses and α."""
        if READING_SIGNATURE_NAME not in self.signatures:
            raise UserError(
                f"this export has no {READING_SIGNATURE_NAME!r} signature to explain a pair with. "
                "Export the model again, or give its run directory."
            )
        return self._run(self.signatures[READING_SIGNATURE_NAME], premises, hypotheses)

    def _run(
        self, signature: SignatureDef, premises: Texts, hypotheses: Texts
    ) -> dict[str, np.ndarray]:
        if len(premises) != len(hypotheses):
            raise UserError(
                f"{len(premises)} premises but {len(hypotheses)} hypotheses. Give one of each "
                "for every pair."
            )
        feeds = {
            signature.inputs[name].name: to_tensor(texts)
            for name, texts in zip(INPUT_NAMES, (premises, hypotheses), strict=True)
        }
        fetches = {name: output.name for name, output in sorted(signature.outputs.items())}
        return self._session.run(fetches, feeds)

    def close(self) -> None:
        """Free the weights and the tables."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self, version_dir: Path) -> dict[str, SignatureDef]:
        try:
            with self._session.graph.as_default():
                meta_graph = tf.compat.v1.saved_model.load(
                    self._session, [tf.saved_model.SERVING], str(version_dir)
                )
        except _LOAD_ERRORS as error:
            raise UserError(
                f"cannot load {version_dir}: {_root_cause(error)}. Export or copy it again."
            ) from error
        # Copies: a part of `meta_graph` would keep all of it in memory.
        signatures = {
            name: SignatureDef.FromString(signature.SerializeToString())
            for name, signature in meta_graph.signature_def.items()
            if signature.inputs  # not the entry that fills the tables
        }
        signature = signatures.get(SIGNATURE_NAME, SignatureDef())
        if set(signature.inputs) != set(INPUT_NAMES) or set(OUTPUT_NAMES) - set(signature.outputs):
            raise UserError(
                f"{version_dir} is not an NLI export: its {SIGNATURE_NAME} signature takes "
                f"{sorted(signature.inputs)} and gives {sorted(signature.outputs)}. "
                "Write one with `tfnli export`."
            )
        return signatures


def _root_cause(error: BaseException) -> str:
    """The first line of the first error; TensorFlow wraps it in pages of stack."""
    while error.__context__ is not None and isinstance(error.__context__, _LOAD_ERRORS):
        error = error.__context__
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
