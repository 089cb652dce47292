"""What `calibrate` gives."""

from dataclasses import dataclass

import numpy as np

from sav_ros.calibration.board import Board
from sav_ros.calibration.fitting import Fit
from sav_ros.calibration.quality import LeftOut
from sav_ros.geometry.rig import StereoRig


@dataclass(frozen=True)
class Calibration:
    """A rig, and how far to trust it. Pairs are numbered from 0 as they were given."""

    board: Board
    kind: str
    """`chessboard`, or a ChArUco board's dictionary."""
    fit: Fit
    left_out: LeftOut
    coverage: tuple[float, float]
    """The share of the left and of the right image that the board's corners spanned."""
    unused: dict[int, str]
    """Why each other pair is not in the fit."""
    advice: list[str]
    """What to film next."""

    @property
    def rig(self) -> StereoRig:
        """Fitted to all of the `used` pairs."""
        return self.fit.rig

    @property
    def lens(self) -> str:
        """pinhole, rational or fisheye."""
        return self.fit.model.lens

    @property
    def used(self) -> list[int]:
        """The pairs in the fit."""
        return [view.index for view in self.fit.views]

    @property
    def error(self) -> float:
        """RMS pixels from the corners that were seen to those of the fit."""
        return float(np.sqrt(np.mean(self.fit.errors**2)))
