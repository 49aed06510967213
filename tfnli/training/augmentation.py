"""The earlier name of `tfnli.augmentation` and its modules."""

import sys

from tfnli import augmentation

sys.modules[__name__] = augmentation
for _name, _module in list(sys.modules.items()):
    if _name.startswith("tfnli.augmentation."):
        sys.modules[_name.replace("tfnli.", "tfnli.training.", 1)] = _module
