"""Process-wide state of TensorFlow and Keras: a quiet start, and the precision of new layers."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator


def import_tensorflow() -> None:
    """Import TensorFlow quietly. Set TF_CPP_MIN_LOG_LEVEL yourself to see its messages."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if "tensorflow" in sys.modules or os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Some C++ libraries write before they read that variable, so hold the descriptor itself.
    sys.stderr.flush()
    stderr = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as held:
        os.dup2(held.fileno(), 2)
        failed = True
        try:
            import tensorflow as tf
            import tensorflow_text  # noqa: F401  (registers the ops that exports use)

            tf.get_logger().setLevel("ERROR")
            failed = False
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            if failed:
                held.seek(0)
                shutil.copyfileobj(held, sys.stderr)


@contextlib.contextmanager
def precision(policy: str) -> Iterator[None]:
    """Layers that are made inside compute in this Keras dtype policy."""
    import keras

    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous)
