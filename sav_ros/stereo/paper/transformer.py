"""DINOv2's vision transformer: the half of the depth prior that sees one frame at a time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sav_ros.stereo.paper.layers import Conv, Linear, attend, mlp

PATCH = 14
_TRAINED_GRID = 37
_HEAD_WIDTH = 64


class TransformerBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width, eps=1e-6)
        self.qkv = Linear(width, 3 * width)
        self.merge = Linear(width, width)
        self.attention_gain = nn.Parameter(torch.ones(width))
        self.mlp_norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = mlp(width, 4 * width, width)
        self.mlp_gain = nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.qkv(self.attention_norm(tokens)).chunk(3, -1)
        attended = attend(queries, keys, values, tokens.shape[-1] // _HEAD_WIDTH)
        tokens = tokens + self.attention_gain * self.merge(attended)
        return tokens + self.mlp_gain * self.mlp(self.mlp_norm(tokens))


class VisionTransformer(nn.Module):
    """Images to four maps with one token a PATCH, one from each quarter of the blocks."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.patches = Conv(3, width, PATCH, stride=PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(0.02 * torch.randn(1, 1 + _TRAINED_GRID**2, width))
        self.blocks = nn.ModuleList(TransformerBlock(width) for _ in range(blocks))
        self.norm = nn.LayerNorm(width, eps=1e-6)

    def forward(self, images: Tensor) -> list[Tensor]:
        patches = self.patches(images)
        tokens = patches.flatten(0, 1).flatten(1, 2) + self._positions(*patches.shape[2:4])
        summary = self.class_token + self.positions[:, :1]
        tokens = torch.cat([summary.expand(len(tokens), -1, -1), tokens], 1)
        maps = []
        for done, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if done % (len(self.blocks) // 4) == 0:
                maps.append(self.norm(tokens[:, 1:]).reshape(patches.shape))
        return maps

    def _positions(self, rows: int, columns: int) -> Tensor:
        """The learned position codes, stretched over this grid: 1 x (rows x columns) x C."""
        codes = self.positions[:, 1:]
        if rows == columns == _TRAINED_GRID:
            return codes
        # The 0.1 moves the sampling points, and the weights were trained with it.
        scale = [(side + 0.1) / _TRAINED_GRID for side in (rows, columns)]
        grid = codes.mT.unflatten(2, (_TRAINED_GRID, _TRAINED_GRID))
        return functional.interpolate(grid, scale_factor=scale, mode="bicubic").flatten(2).mT
