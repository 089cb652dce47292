"""How a graph wants its two views, read from the names, shapes and types of its inputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array, to_grey, to_rgb

Size = tuple[int, int]
"""Width and height."""

_IMAGENET = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])
PIXEL_SCALES: dict[str, tuple[Any, Any]] = {
    "byte": (0, 1),
    "unit": (0, 255),
    "signed": (127.5, 127.5),
    "imagenet": _IMAGENET,
}
"""What is taken from each 8-bit RGB value, and what the rest is divided by."""
_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}
_MULTIPLE = 64  # of a free side: networks halve their images up to six times


@dataclass(frozen=True)
class _Input:
    name: str
    dtype: Any
    batch: int
    channels: int
    channels_first: bool
    size: tuple[int | None, int | None]
    """None where the graph takes any."""


class GraphInputs:
    """One input that stacks both views, or a left and a right one, or those two at two sizes."""

    def __init__(self, described: Sequence[Any], graph_name: str) -> None:
        inputs = [_input(each, len(described)) for each in described]
        if len(inputs) not in (1, 2, 4) or None in inputs:
            listed = "; ".join(f"{each.name}: {each.type} {each.shape}" for each in described)
            raise InputError(
                f"{graph_name} does not take a stereo pair. Its inputs are {listed or 'none'}. It "
                "must take a left and a right image, each N x C x H x W or N x H x W x C with 1 or "
                "3 channels, or both in one input with 2 or 6"
            )
        self._inputs = [each for each in inputs if each]
        self._sides = [_side(each.name, index) for index, each in enumerate(self._inputs)]
        self._largest = max(reversed(self._inputs), key=lambda each: each.size[0] or 0)

    @property
    def likely_scales(self) -> list[str]:
        """The keys of PIXEL_SCALES, that of the known graphs with this layout first."""
        if self._largest.dtype == np.uint8:
            return ["byte"]
        usual = "unit" if len(self._inputs) == 1 else "byte"
        return sorted(PIXEL_SCALES, key=lambda name: name != usual)

    def size_for(self, size: Size) -> Size:
        """What images of `size` are resized to: the graph's own sides, where it has any."""
        width, height = self._largest.size
        return width or size[0], height or size[1]

    def padded(self, size: Size) -> Size:
        """What the graph is given, for images that are already of `size_for`."""
        return self.size_for((size[0] + -size[0] % _MULTIPLE, size[1] + -size[1] % _MULTIPLE))

    def feed(self, left: Array, right: Array, scale: str) -> dict[str, Array]:
        """The tensors, from views of `size_for`. Padding goes below and on the right."""
        (width, height), feed = self.padded((left.shape[1], left.shape[0])), {}
        border = 0, height - left.shape[0], 0, width - left.shape[1]
        views = [cv2.copyMakeBorder(view, *border, cv2.BORDER_REPLICATE) for view in (left, right)]
        for index, (each, side) in enumerate(zip(self._inputs, self._sides, strict=True)):
            # The first two of four inputs are for a first pass at half the size.
            shrink = 2 if index < len(self._inputs) - 2 else 1
            size = each.size[0] or width // shrink, each.size[1] or height // shrink
            wanted = views if len(self._inputs) == 1 else [views[side]]
            colour = each.channels in (3, 6)
            planes = [_scaled(resized(view, size), colour, scale) for view in wanted]
            tensor = np.stack(planes) if each.batch == 2 else np.concatenate(planes, axis=2)[None]
            tensor = tensor.transpose(0, 3, 1, 2) if each.channels_first else tensor
            feed[each.name] = np.ascontiguousarray(tensor, each.dtype)
        return feed


def resized(image: Array, size: Size) -> Array:
    """With the filter that suits the direction."""
    if size == image.shape[1::-1]:
        return image
    shrinks = size[0] < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _input(described: Any, count: int) -> _Input | None:
    shape = [side if isinstance(side, int) and side > 0 else None for side in described.shape]
    dtype = _TYPES.get(described.type.removeprefix("tensor(").removesuffix(")"))
    if len(shape) != 4 or dtype is None:
        return None
    batch = shape[0] or 1
    if batch not in ((1, 2) if count == 1 else (1,)):
        return None
    allowed = (2, 6) if count == 1 and batch == 1 else (1, 3)
    if shape[1] in allowed or shape[1:] == [None] * 3:
        return _Input(
            described.name, dtype, batch, shape[1] or allowed[1], True, (shape[3], shape[2])
        )
    if (channels := shape[3]) is not None and channels in allowed:
        return _Input(described.name, dtype, batch, channels, False, (shape[2], shape[1]))
    return None


def _side(name: str, index: int) -> int:
    """0 for the left view. Inputs whose names do not tell come left first."""
    told = re.search("left|right", name.lower())
    return int(told[0] == "right") if told else index % 2


def _scaled(view: Array, colour: bool, scale: str) -> Array:
    """H x W x C float32."""
    view = to_rgb(view) if colour else to_grey(view)[..., None]
    offset, divisor = (each if colour else np.mean(each) for each in PIXEL_SCALES[scale])
    tensor = np.subtract(view, offset, dtype=np.float32)
    return np.divide(tensor, divisor, out=tensor, dtype=np.float32)
