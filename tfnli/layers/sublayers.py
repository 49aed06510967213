"""Make a layer's parts."""

from typing import Any

import keras


def sublayer(
    owner: keras.layers.Layer, kind: type, name: str, input_dim: int, *args: Any, **options: Any
) -> keras.layers.Layer:
    """A `kind` of layer in `owner`'s precision, built for words of `input_dim` features."""
    layer = kind(*args, dtype=owner.dtype_policy, name=name, **options)
    layer.build((None, None, input_dim))
    return layer
