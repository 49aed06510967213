"""One error for a full disk, whichever library meets it. Importable without TensorFlow."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from tfnli.errors import UserError

_CAUSES = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


class FullDiskError(UserError, OSError):
    """There is no room to write."""


@contextlib.contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Blame `folder` for a full disk. TensorFlow and safetensors tell of one only in words."""
    try:
        yield
    except UserError:  # ours already, or it quotes the user's text
        raise
    except Exception as error:
        if not (causes := [cause for cause in _CAUSES if cause in str(error)]):
            raise
        raise FullDiskError(
            f"cannot write in {folder}: {causes[0]}. Free some space, and start the run again: "
            "it resumes from its last checkpoint."
        ) from error
