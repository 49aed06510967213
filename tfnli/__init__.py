"""Natural language inference that is not fooled by shared words."""

__version__ = "0.1.0"
