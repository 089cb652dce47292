"""The settings of point matching and measurement."""

from dataclasses import dataclass

from sav_ros.settings import Settings, setting


@dataclass(frozen=True)
class PointSettings(Settings):
    """Which matches are accepted, and how exact a click is taken to be."""

    rule: str = setting(
        "checked",
        "checked: cross-check each match. viame: NCC >= 0.2 and second / best <= 0.85. "
        "dive: NCC >= 0.5.",
        choices=("checked", "viame", "dive"),
    )
    max_doubt: float = setting(
        0.58, "checked rule: higher keeps more points, and more wrong ones.", (0.0, 5.0)
    )
    click_sigma: float = setting(0.5, "Standard error of a given point, pixels.", (0.0, 100.0))
    max_reprojection: float = setting(
        5.0, "Given pairs: the RMS above which two pixels are not one point.", (0.0, 10000.0)
    )
