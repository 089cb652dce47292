"""Reading and writing a row of cells at a time, for the stream model's kernels."""

from numpy import float32, int32, uint8, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline
from sav_ros.kernels.vectors import Vec, cast, clip, distance, gather, load, pick, ramp, view

CELLS = 16
"""Cells of a row that are worked on at once: a block."""


@inline
def byte_of(words: Vec, index: int) -> Vec:
    """One of each word's four bytes, as a float."""
    return cast(view(words >> 8 * index & 255, int32), float32)


@inline
def to_bytes(values: Vec) -> Vec:
    """Floats rounded and limited to 0..255."""
    return cast(cast(clip(values + 0.5, 0, 255), int32), uint8)


@inline
def to_floats(counts: Vec) -> Vec:
    """Bytes as floats."""
    return cast(cast(counts, int32), float32)


@inline
def difference(a: Vec, b: Vec) -> Vec:
    """The summed distances between the four bytes of two words."""
    gaps = view(distance(view(a, uint8), view(b, uint8)), uint32)
    gaps = (gaps & 0xFF00FF) + (gaps >> 8 & 0xFF00FF)
    return cast(view((gaps & 0xFFFF) + (gaps >> 16), int32), float32)


@inline
def nearest(position: Vec, size: int) -> Vec:
    """The nearest index within 0..size-1."""
    return cast(clip(position + 0.5, 0, size - 1), int32)


@inline
def row_at(maps: Array, row: int, x: int, width: int) -> Vec:
    """`CELLS` values of a flat row from `x` on, repeating the row's ends beyond them."""
    if 0 <= x <= width - CELLS:
        return load(maps, row * width + x, CELLS)
    return gather(maps, clip(ramp(int32, CELLS) + x, 0, width - 1) + row * width, maps.dtype)


@inline
def even_and_odd(maps: Array, at: int) -> tuple[Vec, Vec]:
    """The even and the odd ones of twice `CELLS` values."""
    a, b = load(maps, at, CELLS), load(maps, at + CELLS, CELLS)
    return pick(a, b, 0, 2), pick(a, b, 1, 2)
