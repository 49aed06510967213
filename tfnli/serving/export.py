"""Write a model as a SavedModel that TF Serving can load, and check it before it shows."""

import logging
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import tfnli
from tfnli.data import read_pairs
from tfnli.errors import UserError
from tfnli.formats import EXPORT_FILE, FORMAT_VERSION
from tfnli.models.model import Model
from tfnli.serving.names import READING_SIGNATURE_NAME, SIGNATURE_NAME
from tfnli.serving.operations import check_operations
from tfnli.serving.session import SavedModelSession
from tfnli.serving.versions import latest_version, new_version
from tfnli.serving.warmup import write_warmup
from tfnli.storage import write_json
from tfnli.text.batching import to_columns
from tfnli.text.graph_parser import GraphParser

logger = logging.getLogger(__name__)

_TOLERANCE = 1e-3  # on probabilities; the two runtimes fuse operations differently
_AWKWARD_PAIRS = [
    ("", ""),
    ("  Zoë's café 😀 didn't open.\t", "The <s> [SEP] 東京 café opened."),
    ("The tide came in again. " * 200, "The tide went out."),
]


def export_model(model: Model, base: Path) -> Path:
    """Write `model` to the next version folder under `base`, and return that folder."""
    preprocessor, parser_weights = model.preprocessor, model.reading_weights
    swapped = model.parser is not None and not isinstance(model.parser, GraphParser)
    if swapped:
        parser = GraphParser(model.parser_file)
        preprocessor = preprocessor.with_parser(parser)
        parser_weights = [*parser_weights, *parser.network.weights]
    answer, reading = model.answer_function(preprocessor), model.reading_function()

    # Only what the graph reads is tracked. Keras's layers would each be traced again.
    root = tf.Module()
    root.tokenizer = preprocessor.tokenizer
    root.weights = [weight.value for weight in (*model.network.weights, *parser_weights)]

    samples = [(pair.premise, pair.hypothesis) for pair in read_pairs("sample:dev")]
    with new_version(base) as version:
        signatures = {SIGNATURE_NAME: answer, READING_SIGNATURE_NAME: reading}
        _save(root, version.staging, signatures)
        write_warmup(version.staging, [samples[:1], samples[1:9]])
        header = {"format_version": FORMAT_VERSION, "tfnli": tfnli.__version__}
        write_json(version.staging / EXPORT_FILE, header | {"model": model.config.to_json()})
        check_operations(version.staging)
        _compare(version.staging, answer, [samples[:8], _AWKWARD_PAIRS])
    if swapped:
        inputs = to_columns(samples)
        same = answer(*inputs)["label"] == model.answer_function()(*inputs)["label"]
        logger.warning(
            "spaCy cannot run in TF Serving, so the export has the built-in parser. "
            "With it, %d of %d sample pairs keep their label; evaluate the export on your own.",
            np.sum(same),
            len(samples),
        )
    return version.path


def copy_export(export: Path, base: Path) -> Path:
    """Publish an export, or the newest version in it, as the next version under `base`."""
    with new_version(base) as version:
        shutil.copytree(latest_version(export) or export, version.staging, dirs_exist_ok=True)
        SavedModelSession(version.staging).close()
    return version.path


def _save(root: tf.Module, folder: Path, signatures: dict[str, Any]) -> None:
    try:
        tf.saved_model.save(root, str(folder), signatures)
    except tf.errors.OpError as error:  # how TensorFlow reports a full disk
        cause = error.message.strip().partition("\n")[0]
        raise UserError(
            f"nothing was exported: cannot write in {folder.parent} ({cause}). Free some space, "
            "or name another --export_dir."
        ) from None


def _compare(
    folder: Path, answer: tf.types.experimental.Callable, batches: list[list[tuple[str, str]]]
) -> None:
    """Load `folder` as the server would, and demand the Keras model's answers."""
    with SavedModelSession(folder) as session:
        session.read(*to_columns(batches[-1]))
        for batch in batches:
            served, expected = session.run(*to_columns(batch)), answer(*to_columns(batch))
            difference = np.abs(served["probabilities"] - expected["probabilities"].numpy()).max()
            exact = all(np.array_equal(served[n], expected[n]) for n in ("classes", "truncated"))
            if not (exact and difference <= _TOLERANCE):
                raise UserError(
                    "nothing was exported: the SavedModel does not answer as the model does "
                    f"(probabilities differ by {difference:.2g}). If that is nan, the weights "
                    "are damaged: export another checkpoint."
                )
