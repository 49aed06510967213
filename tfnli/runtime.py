"""Start TensorFlow without its screen of start-up messages."""

import os
import shutil
import sys
import tempfile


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
