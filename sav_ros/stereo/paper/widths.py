"""How many channels each part of the network has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Widths:
    """The defaults are the published network's."""

    hidden: int = 128
    """The GRU's state; the encoders and the update block scale with it. A multiple of 16."""
    tokens: int = 384
    """The prior's vision transformer. A multiple of 64, which is one attention head."""
    blocks: int = 12
    """That transformer's depth. A multiple of 4."""
    pyramid: tuple[int, int, int, int] = (48, 96, 192, 384)
    """The prior's four feature maps, finest first. The last two are multiples of 32."""
    fusion: int = 64
    """The prior's decoder. A multiple of 32."""


PUBLISHED = Widths()
NARROW = Widths(hidden=16, tokens=64, blocks=4, pyramid=(8, 16, 32, 64), fusion=32)
"""Every part of the network, small enough to train in a test."""
