from hypothesis import given, settings
from hypothesis import strategies as st

from tfnli.serving.slices import slice_by_length


@settings(deadline=None)
@given(st.lists(st.integers(0, 10**7), max_size=200))
def test_every_row_is_in_exactly_one_slice(lengths):
    slices = list(slice_by_length(lengths))
    assert all(slices)
    assert sorted(row for rows in slices for row in rows) == list(range(len(lengths)))


def test_long_pairs_run_apart_from_short_ones_and_fewer_at_a_time():
    lengths = [50, 10**6] * 40
    slices = [[lengths[row] for row in rows] for rows in slice_by_length(lengths)]
    assert slices == [[50] * 32, [50] * 8, *[[10**6] * 8] * 5]
