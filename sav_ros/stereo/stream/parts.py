"""How a stage's cells are shared out: in bands of rows, or as only the tiles that need it."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy import float32, int32

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel, loose_kernel
from sav_ros.stereo.stream.cells import CELLS
from sav_ros.stereo.stream.evidence import SKIPPED
from sav_ros.stereo.stream.first_match import UNMATCHED
from sav_ros.stereo.stream.layout import COARSE, SMOOTH

TILE_ROWS = 4
"""A tile is this many rows of one block."""
_STEP_LIMIT, _DISSENT_LIMIT, _DISSENT_WEIGHT = float32(2), float32(4), float32(0.06)


@dataclass(frozen=True)
class Part:
    """Cells that go through the network together, as one image of `shape`."""

    top: int
    """The row of the stage's maps that the first row of `slots` stands for."""
    slots: Array
    """int32, rows x blocks: where each block starts in that image, or `SKIPPED`."""
    shape: tuple[int, int]
    kept: range
    """The rows of `slots` whose results count. The others only give context."""


@lru_cache(64)
def bands(height: int, width: int, count: int, overlap: int) -> list[Part]:
    """About `count` bands of whole rows."""
    columns = np.minimum(np.arange(0, width, CELLS), width - CELLS)
    edges = sorted({TILE_ROWS * (height // TILE_ROWS * i // count) for i in range(count + 1)})
    parts = []
    for start, stop in pairwise(edges):
        top, bottom = max(start - overlap, 0), min(stop + overlap, height)
        slots = (np.arange(bottom - top)[:, None] * width + columns).astype(int32)
        parts.append(Part(top, slots, (bottom - top, width), range(start - top, stop - top)))
    return parts


def mosaics(need: Array, share: float, count: int) -> list[Part]:
    """The `share` of the tiles with the most need, in up to `count` parts of about equal size.

    A part's tiles are stacked in one column, so that those above each other stay together.
    """
    edges, slots = _stack(need, max(round(share * need.size), 1), count)
    return [
        Part(start, slots[start:stop], (rows, CELLS), range(stop - start))
        for (start, _), (stop, rows) in pairwise(edges.tolist())
    ]


@kernel
def _stack(need: Array, wanted: int, count: int) -> tuple[Array, Array]:
    """The slots of all parts, and the row at which each ends with the rows of its mosaic."""
    # Equal needs are told apart by their places, so that just `wanted` are chosen.
    keys = need.view(int32).astype(np.int64) * need.size - np.arange(need.size).reshape(need.shape)
    chosen = keys >= np.partition(keys.ravel(), need.size - wanted)[need.size - wanted]
    slots, edges = (
        np.empty((TILE_ROWS * len(need), need.shape[1]), int32),
        np.zeros((count + 1, 2), int32),
    )
    parts = taken = start = 0
    while taken < wanted:
        parts, stop = parts + 1, start
        due = max(wanted * parts // count, taken + 1)
        while stop < len(need) and (taken < due or taken == wanted):
            taken, stop = taken + chosen[stop].sum(), stop + 1
        rows = 0
        for x in range(need.shape[1]):
            for y in range(TILE_ROWS * start, TILE_ROWS * stop):
                slots[y, x] = rows * CELLS if chosen[y // TILE_ROWS, x] else SKIPPED
                rows += chosen[y // TILE_ROWS, x]
        edges[parts, 0], edges[parts, 1], start = TILE_ROWS * stop, rows, stop
    return edges[: parts + 1], slots


@loose_kernel
def tile_need(start: int, stop: int, sources: Array, matched: Array, need: Array) -> None:
    """How much of each tile in those rows is at an edge, or contradicted by the first match."""
    columns = np.empty(sources.shape[2], float32)
    for tile in range(start // TILE_ROWS, stop // TILE_ROWS):
        columns[:] = 0
        for y in range(TILE_ROWS * tile, TILE_ROWS * (tile + 1)):
            smooth, coarse, first = sources[SMOOTH, y], sources[COARSE, y], matched[y]
            for x in range(len(columns)):
                step = min(abs(smooth[x] - coarse[x]), _STEP_LIMIT)
                dissent = min(abs(first[x] - coarse[x]), _DISSENT_LIMIT)
                weight = _DISSENT_WEIGHT if first[x] > UNMATCHED else float32(0)
                columns[x] += step * step + dissent * dissent * weight
        for block in range(need.shape[1]):
            need[tile, block] = columns[block * CELLS : (block + 1) * CELLS].sum()
