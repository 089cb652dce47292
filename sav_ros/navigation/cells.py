"""Disparity as a coarse grid, in which thin things survive and flying pixels do not."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

MAX_CELLS = 20_000
# Of 3 x 3 pixels. A bar two pixels wide has six; a one-pixel seam between two surfaces has three.
LEAST_AGREEING = 5
SAME_SURFACE_PX = 0.75
# A point at infinity is put this far off, so that it still has a ray to clear along.
FARTHEST_PX = 0.25


@dataclass(frozen=True, eq=False)
class Cells:
    """Each block of pixels gives its nearest point, (across, down, 1) / nearness.

    The three maps are rows x columns, float32, in the rectified camera's frame.
    """

    across: Array
    down: Array
    """The ray. Where nothing was seen, it is that of the block's centre."""
    nearness: Array
    """1 / Z, which is linear over a plane. NaN where nothing was seen."""
    excluded: Array
    """bool: never seen, whatever lies there, as where the robot sees itself."""
    block: int
    projection: Projection

    @classmethod
    def of(
        cls,
        disparity: Array,
        valid: Array,
        projection: Projection,
        mask: Array | None = None,
        border: int = 0,
    ) -> "Cells":
        """From H x W disparity that is 0 at infinity. `mask`, H x W bool, is excluded.

        `border` is the columns at the left that some matchers, such as OpenCV's, never match.
        """
        height, width = disparity.shape
        block = 1
        while -(-height // block) * -(-width // block) > MAX_CELLS:
            block += 1
        x, y, nearest = nearest_in_blocks(disparity, valid, block)
        across = (x - np.float32(projection.cx)) / np.float32(projection.fx)
        down = (y - np.float32(projection.cy)) / np.float32(projection.fy)
        nearness = nearest / np.float32(projection.fx * projection.baseline)
        own = np.zeros(x.shape, bool)
        if mask is not None:
            square = np.ones((block, block), np.uint8)
            own = cv2.dilate(mask.view(np.uint8), square, anchor=(0, 0))[::block, ::block] > 0
        if np.isnan(nearest[:, : border // block]).all():
            own[:, : -(-border // block)] = True
        return cls(across, down, nearness, own, block, projection)

    @property
    def pixel(self) -> float:
        """The nearness of one pixel of disparity."""
        return 1 / (self.projection.fx * self.projection.baseline)

    @property
    def angle(self) -> float:
        """A cell's width at the image's centre, in radians."""
        return self.block / self.projection.fx

    def flipped(self) -> "Cells":
        """The same cells, with their rows in the opposite order."""
        names = "across", "down", "nearness", "excluded"
        return replace(self, **{name: getattr(self, name)[::-1].copy() for name in names})

    def along(self, direction: Array) -> Array:
        """Each ray's dot product with a vector."""
        x, y, z = direction.astype(np.float32)
        return self.across * x + self.down * y + z

    def points(self, chosen: Array, nearness: Array | None = None) -> Array:
        """3 x N: the points of the cells at these flat indices, or those at another `nearness`."""
        z = 1 / (self.nearness if nearness is None else nearness).take(chosen)
        return np.stack([self.across.take(chosen) * z, self.down.take(chosen) * z, z])


@kernel
def nearest_in_blocks(disparity: Array, valid: Array, block: int) -> Array:
    """3 x rows x columns: x, y and disparity of each block's nearest pixel on a surface.

    A pixel lies on a surface if most of its neighbours agree with it. A block with none gives its
    centre, and NaN.
    """
    height, width = disparity.shape
    found = np.empty((3, -(-height // block), -(-width // block)), np.float32)
    unknown, step, farthest = np.float32(np.nan), np.float32(SAME_SURFACE_PX), FARTHEST_PX
    band = np.full((block + 2, width + 2), unknown)  # one row of blocks, with a rim
    best, best_y = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(found.shape[1]):
        top = row * block
        for y in range(top - 1, top + block + 1):
            line = band[y - top + 1, 1:]
            if not 0 <= y < height:
                line[:] = unknown
                continue
            for x in range(width):
                value = max(disparity[y, x], np.float32(farthest))
                line[x] = value if valid[y, x] else unknown

        best[:] = 0
        for i in range(block):
            above, line, below, own_y = band[i], band[i + 1], band[i + 2], np.float32(top + i)
            for x in range(width):
                value, agreeing = line[x + 1], np.float32(0)
                for dx in range(3):
                    agreeing += np.float32(abs(above[x + dx] - value) < step)
                    agreeing += np.float32(abs(line[x + dx] - value) < step)
                    agreeing += np.float32(abs(below[x + dx] - value) < step)
                nearer = (agreeing >= np.float32(LEAST_AGREEING)) & (value > best[x])
                best_y[x] = own_y if nearer else best_y[x]
                best[x] = value if nearer else best[x]

        for column in range(found.shape[2]):
            left = at = np.uint64(column * block)
            nearest = np.float32(0)
            for u in range(left, min(left + np.uint64(block), np.uint64(width))):
                at = np.uint64(u) if best[u] > nearest else at
                nearest = max(nearest, best[u])
            seen, middle = nearest > 0, (block - 1) / 2
            found[0, row, column] = at if seen else left + middle
            found[1, row, column] = best_y[at] if seen else top + middle
            found[2, row, column] = nearest if seen else unknown
    return found
