"""Operations on clips of B x T x H x W x C."""

from collections.abc import Callable
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional

FRAMES, ROWS = 1, 2

# Pixels in one chunk: about a last-level cache of activations, or enough to keep a GPU busy.
_CPU_CHUNK, _GPU_CHUNK = 2**11, 2**18


def as_images(operation: Callable[[Tensor], Tensor], clip: Tensor) -> Tensor:
    """Run one of torch's N x C x H x W operations on each frame. No data is moved."""
    images = operation(clip.flatten(0, 1).permute(0, 3, 1, 2))
    return images.permute(0, 2, 3, 1).unflatten(0, clip.shape[:2])


def resize(clip: Tensor, size: tuple[int, ...], align_corners: bool = True) -> Tensor:
    """Bilinear, to `size` = (H, W)."""
    return as_images(
        lambda x: functional.interpolate(x, size, mode="bilinear", align_corners=align_corners),
        clip,
    )


def in_chunks(operation: Callable[..., Tensor], axis: int, *clips: Tensor) -> Tensor:
    """`operation(*clips)`, a few FRAMES or ROWS at a time; it must not mix them.

    Its intermediate values then never exist for a whole window. Backpropagation would keep them
    all in any case, so training runs in one piece.
    """
    length = clips[0].shape[axis]
    budget = _CPU_CHUNK if clips[0].is_cpu else _GPU_CHUNK
    step = max(budget * length // prod(clips[0].shape[:-1]), 1)
    if step >= length or torch.is_grad_enabled():
        return operation(*clips)
    for start in range(0, length, step):
        count = min(step, length - start)
        piece = operation(*(clip.narrow(axis, start, count) for clip in clips))
        if start == 0:
            whole = piece.new_empty(*piece.shape[:axis], length, *piece.shape[axis + 1 :])
        whole.narrow(axis, start, count).copy_(piece)
    return whole


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Softmax attention within each of N sequences of L x C."""
    split = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
    return functional.scaled_dot_product_attention(*split).transpose(1, 2).flatten(2)


def along_time(operation: Callable[[Tensor], Tensor], clip: Tensor) -> Tensor:
    """Run an operation on N x T x C sequences, one for each pixel."""
    histories = clip.movedim(1, 3)
    return operation(histories.flatten(0, 2)).unflatten(0, histories.shape[:3]).movedim(3, 1)


class Linear(nn.Linear):
    """On a CPU, run as a 1 x 1 convolution, for which torch has kernels twice as fast on AMD's."""

    def forward(self, values: Tensor) -> Tensor:
        if not values.is_cpu:
            return super().forward(values)
        column = values.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
        column = functional.conv2d(column, self.weight[..., None, None], self.bias)
        return column.permute(0, 2, 3, 1).reshape(*values.shape[:-1], -1)


class Conv(nn.Conv2d):
    """A convolution within each frame. Odd kernels are zero-padded; even ones tile the frame."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True
    ) -> None:
        padding = kernel // 2 if kernel % 2 else 0
        super().__init__(inputs, outputs, kernel, stride, padding, bias=bias)
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, clip: Tensor) -> Tensor:
        return as_images(super().forward, clip)


class ClipConv(nn.Conv3d):
    """A zero-padded convolution whose kernel spans (frames, rows, columns)."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int, int]) -> None:
        frames, rows, columns = kernel
        super().__init__(inputs, outputs, kernel, padding=(frames // 2, rows // 2, columns // 2))
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last_3d)

    def forward(self, clip: Tensor) -> Tensor:
        # A flat kernel runs in 2-D: for thin chunks, torch's 3-D convolution is five times slower.
        if self.kernel_size[0] == 1:
            return self._flat(clip, self.weight[:, :, 0])
        if self.kernel_size[1:] == (1, 1):
            frames_by_pixels = self._flat(clip.flatten(2, 3)[:, None], self.weight[..., 0])
            return frames_by_pixels[:, 0].unflatten(2, clip.shape[2:4])
        return super().forward(clip.movedim(-1, 1)).movedim(1, -1)

    def _flat(self, clip: Tensor, weight: Tensor) -> Tensor:
        padding = [side // 2 for side in weight.shape[2:]]
        return as_images(lambda x: functional.conv2d(x, weight, self.bias, padding=padding), clip)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two linear layers around a GELU."""
    return nn.Sequential(Linear(inputs, hidden), nn.GELU(), Linear(hidden, outputs))
