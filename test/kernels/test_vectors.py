import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import TypingError

from sav_ros.kernels.vectors import (
    add_saturated,
    cast,
    distance,
    first_true,
    gather,
    interleave,
    item,
    load,
    mean,
    pick,
    popcount,
    smallest,
    store,
    transpose,
    widened,
)


@numba.njit
def everything(data, at, out):
    a, b = load(data, at, 16), load(data, at + 16, 16)
    store(out, 0, add_saturated(a, b))
    store(out, 16, distance(a, b))
    store(out, 32, mean(a, b))
    store(out, 48, popcount(a))
    store(out, 64, pick(a, b, 1, 2))
    store(out, 80, gather(data, cast(a, np.int32), np.uint8))
    store(out, 96, interleave(a, b))
    store(out, 128, widened(load(data, at, 48)))
    transpose(data, at, 17, out, 192, 16)
    return smallest(a), first_true(a > b), item(data, at)


@given(st.integers(0, 2**32), st.integers(0, 99))
def test_vectors_do_what_numpy_does(seed, at):
    data = np.random.default_rng(seed).integers(256, size=400, dtype=np.uint8)
    out, (a, b) = np.empty(448, np.uint8), data[at : at + 32].reshape(2, 16).astype(int)
    assert everything(data, at, out) == (a.min(), np.append(a > b, True).argmax(), a[0])
    expected = [
        np.minimum(a + b, 255), abs(a - b), (a + b + 1) // 2, [int(x).bit_count() for x in a],
        np.append(a, b)[1::2], data[a], np.column_stack([a, b]),
        np.pad(data[at : at + 48].reshape(16, 3), ((0, 0), (0, 1))),
        data[at : at + 272].reshape(16, 17)[:, :16].T,
    ]  # fmt: skip
    assert np.array_equal(out, np.concatenate(expected, axis=None))


def test_a_strided_array_is_refused_when_compiling():
    least = numba.njit(lambda data: smallest(load(data, 0, 16)))
    with pytest.raises(TypingError, match="C-contiguous"):
        least(np.zeros(64, np.uint8)[::2])
