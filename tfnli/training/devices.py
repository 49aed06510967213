"""Choose what to train on."""

import logging
import os
import shutil
from pathlib import Path

import tensorflow as tf

from tfnli.errors import UserError

logger = logging.getLogger(__name__)


def make_strategy(num_cpu_replicas: int = 0) -> tf.distribute.Strategy:
    """MirroredStrategy over the visible GPUs or over logical CPUs, else the plain CPU.

    Call it before TensorFlow has run anything: that fixes the devices.
    """
    gpus = tf.config.get_visible_devices("GPU")
    if num_cpu_replicas:
        strategy = _on_logical_cpus(num_cpu_replicas)
    elif gpus:
        strategy = tf.distribute.MirroredStrategy()
    else:
        strategy = tf.distribute.get_strategy()
        if _has_nvidia_card() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
            logger.warning(
                "this machine has an NVIDIA card that TensorFlow cannot use. Install its driver, "
                "and CUDA with `pip install '.[gpu]'` in the checkout. "
                "TF_CPP_MIN_LOG_LEVEL=0 shows what TensorFlow missed."
            )
    replicas = strategy.num_replicas_in_sync
    kind = "GPU" if gpus and not num_cpu_replicas else "CPU"
    logger.info("%d replica%s on %s", replicas, "s" * (replicas > 1), kind)
    return strategy


def _on_logical_cpus(count: int) -> tf.distribute.Strategy:
    try:
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0],
            [tf.config.LogicalDeviceConfiguration()] * count,
        )
    except RuntimeError:
        raise UserError(
            "--num_cpu_replicas needs a process in which TensorFlow has run nothing yet."
        ) from None
    return tf.distribute.MirroredStrategy(
        [f"CPU:{index}" for index in range(count)], tf.distribute.ReductionToOneDevice()
    )


def _has_nvidia_card() -> bool:
    # A card with no driver shows only on the bus; under WSL2 only its tool shows.
    for device in Path("/sys/bus/pci/devices").glob("*"):
        vendor, kind = ((device / name).read_text().strip() for name in ("vendor", "class"))
        if vendor == "0x10de" and kind.startswith("0x03"):
            return True
    return shutil.which("nvidia-smi") is not None
