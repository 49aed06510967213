"""Cut a request into batches whose memory does not depend on the request's size."""

from collections.abc import Iterator, Sequence

MAX_PAIRS = 32
_PADDED_BYTES = 16_000  # about 4,000 pieces of English
_LONGEST_READ = 2_000  # about 512 pieces: a model truncates, so more text costs no more


def slice_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yield the rows' indices in groups of similar length; `lengths` are in bytes.

    A batch is padded to its longest pair, so a group of long pairs has fewer rows.
    """
    rows: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded_bytes = (len(rows) + 1) * min(lengths[row], _LONGEST_READ)
        if len(rows) == MAX_PAIRS or padded_bytes > _PADDED_BYTES:
            yield rows
            rows = []
        rows.append(row)
    if rows:
        yield rows
