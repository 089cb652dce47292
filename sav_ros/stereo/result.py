"""What every model returns for one pair."""

from dataclasses import dataclass

from sav_ros.images import Array


@dataclass(frozen=True)
class StereoResult:
    """Three H x W maps in the left view. The caller owns them."""

    disparity: Array
    """float32 pixels, x_left - x_right. Dense: where `valid` is false it is a best guess."""
    confidence: Array
    """float32, 0..1."""
    valid: Array
    """bool: the pixels to trust, which the nodes publish."""
