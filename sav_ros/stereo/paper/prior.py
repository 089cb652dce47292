"""Video Depth Anything, cut before its depth output: a frozen prior that is steady in time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sav_ros.stereo.paper.layers import (
    ROWS,
    Conv,
    Linear,
    along_time,
    as_images,
    attend,
    in_chunks,
    resize,
)
from sav_ros.stereo.paper.transformer import PATCH, VisionTransformer
from sav_ros.stereo.paper.widths import Widths

MAX_FRAMES = 32
"""The prior has a position code for this many frames, which bounds a window."""


class OrderedAttention(nn.Module):
    """Attention over N x T x C that knows each frame's place in the window."""

    order: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (Linear(width, width, bias=False) for _ in range(3))
        self.merge = Linear(width, width)
        angles = torch.arange(MAX_FRAMES)[:, None] * 1e4 ** (-torch.arange(0, width, 2) / width)
        self.register_buffer(
            "order", torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[None]
        )

    def forward(self, history: Tensor) -> Tensor:
        history = history + self.order[:, : history.shape[1]]
        return self.merge(attend(self.query(history), self.key(history), self.value(history), 8))


class TemporalLayer(nn.Module):
    """A small transformer over each pixel's history, added to the clip."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(32, width, eps=1e-6)
        self.enter = Linear(width, width)
        self.attention_norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.attentions = nn.ModuleList(OrderedAttention(width) for _ in range(2))
        self.gate_norm = nn.LayerNorm(width)
        self.widen = Linear(width, 8 * width)
        self.narrow = Linear(4 * width, width)
        self.leave = Linear(width, width)

    def forward(self, clip: Tensor) -> Tensor:
        normal = as_images(self.norm, clip)
        return clip + in_chunks(lambda rows: along_time(self._transform, rows), ROWS, normal)

    def _transform(self, history: Tensor) -> Tensor:
        history = self.enter(history)
        for norm, attention in zip(self.attention_norms, self.attentions, strict=True):
            history = history + attention(norm(history))
        value, gate = self.widen(self.gate_norm(history)).chunk(2, -1)
        return self.leave(history + self.narrow(value * functional.gelu(gate)))


class Enlarge(nn.ConvTranspose2d):
    def __init__(self, width: int, factor: int) -> None:
        super().__init__(width, width, factor, stride=factor)

    def forward(self, clip: Tensor) -> Tensor:  # type: ignore[override]
        return as_images(super().forward, clip)


class ResidualUnit(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Conv(width, width, 3), Conv(width, width, 3)

    def forward(self, clip: Tensor) -> Tensor:
        return clip + self.second(self.first(clip.relu()).relu_())


class Fusion(nn.Module):
    """One step of the decoder: join a pyramid level to the path from the coarser ones."""

    def __init__(self, inputs: int, width: int, coarsest: bool) -> None:
        super().__init__()
        self.lateral = Conv(inputs, width, 3, bias=False)
        self.prepare = nn.Identity() if coarsest else ResidualUnit(width)
        self.refine = ResidualUnit(width)
        self.mix = Conv(width, width, 1)

    def forward(self, level: Tensor, path: Tensor | float, size: tuple[int, ...]) -> Tensor:
        # Mixing channels commutes with resizing, and costs a quarter as much before it.
        return resize(self.mix(self.refine(path + self.prepare(self.lateral(level)))), size)


class DepthPrior(nn.Module):
    """Three stages, split where frames meet so that windows can share the first."""

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        levels, width = widths.pyramid, widths.fusion
        self.transformer = VisionTransformer(widths.tokens, widths.blocks)
        self.projections = nn.ModuleList(Conv(widths.tokens, level, 1) for level in levels)
        self.rescalings = nn.ModuleList(
            [
                Enlarge(levels[0], 4),
                Enlarge(levels[1], 2),
                nn.Identity(),
                Conv(levels[3], levels[3], 3, stride=2),
            ]
        )
        self.temporal = nn.ModuleList(map(TemporalLayer, (*levels[2:], width, width)))
        self.fusions = nn.ModuleList(
            Fusion(level, width, coarsest=index == 3) for index, level in enumerate(levels)
        )
        self.output = Conv(width, width // 2, 3)
        self.requires_grad_(False)

    def pyramid(self, images: Tensor) -> list[Tensor]:
        """Frame by frame: four maps, at 4, 2, 1 and 1/2 cells a patch."""
        size = tuple(side // PATCH * PATCH for side in images.shape[2:4])
        maps = self.transformer(resize(images, size, align_corners=False))
        stages = zip(maps, self.projections, self.rescalings, strict=True)
        return [rescale(project(tokens)) for tokens, project, rescale in stages]

    def steadied(self, third: Tensor, fourth: Tensor, size: tuple[int, ...]) -> Tensor:
        """Across the window: the path through the two coarse levels, at the second's `size`."""
        path = self.fusions[3](self.temporal[1](fourth), 0.0, third.shape[2:4])
        path = self.fusions[2](self.temporal[0](third), self.temporal[2](path), size)
        return self.temporal[3](path)

    def decoded(self, first: Tensor, second: Tensor, path: Tensor, size: tuple[int, ...]) -> Tensor:
        """Frame by frame again: features at the images' `size`."""
        rows, columns = first.shape[2:4]
        path = self.fusions[1](second, path, (rows, columns))
        path = self.fusions[0](first, path, (2 * rows, 2 * columns))
        features = resize(self.output(path), (rows // 4 * PATCH, columns // 4 * PATCH))
        return resize(features, size, align_corners=False)
