"""Write the requests that TF Serving runs before it lets a version take traffic.

Each record is a `PredictionLog` of tensorflow-serving-api. That package ties itself to a
TensorFlow release, and only four enclosing messages are needed, so they are encoded here.
"""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from tfnli.serving.names import INPUT_NAMES, MODEL_NAME, SIGNATURE_NAME

WARMUP_FILE = Path("assets.extra", "tf_serving_warmup_requests")
_MAX_RECORDS = 1000  # with more, the server refuses the version


def write_warmup(saved_model_dir: Path, batches: Sequence[Sequence[tuple[str, str]]]) -> None:
    """Write one warm-up request for each batch of (premise, hypothesis) pairs."""
    if len(batches) > _MAX_RECORDS:
        raise ValueError(f"{len(batches)} warm-up batches; TF Serving takes {_MAX_RECORDS}.")
    if not all(batches):
        raise ValueError("a warm-up batch is empty; TF Serving would refuse the version.")
    path = saved_model_dir / WARMUP_FILE
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for batch in batches:
            writer.write(_prediction_log(batch))


def _prediction_log(pairs: Sequence[tuple[str, str]]) -> bytes:
    # ModelSpec {name = 1, signature_name = 3}
    model_spec = _field(1, MODEL_NAME.encode()) + _field(3, SIGNATURE_NAME.encode())
    # PredictRequest {model_spec = 1, map inputs = 2}; a map's entry is {key = 1, value = 2}
    request = _field(1, model_spec)
    for name, texts in zip(INPUT_NAMES, zip(*pairs, strict=True), strict=True):
        tensor = tf.make_tensor_proto([text.encode() for text in texts], tf.string)
        request += _field(2, _field(1, name.encode()) + _field(2, tensor.SerializeToString()))
    # PredictionLog {predict_log = 6}, PredictLog {request = 1}
    return _field(6, _field(1, request))


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited field (wire type 2) of a protobuf message."""
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _varint(value: int) -> bytes:
    """Seven bits a byte, lowest first; the top bit says that more follow."""
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
