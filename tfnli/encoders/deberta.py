"""The earlier home of `convert`, which now serves every family."""

from tfnli.encoders.conversion import convert

__all__ = ["convert"]
