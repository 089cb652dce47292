"""The settings of `StereoMatcher`."""

from dataclasses import dataclass

from sav_ros.errors import SettingsError
from sav_ros.settings import Settings, setting

MAX_RANGE = 1024


@dataclass(frozen=True)
class OpenCvSettings(Settings):
    """Tuning for `model="sgbm"`, under the names and defaults of stereo_image_proc."""

    stereo_algorithm: int = setting(1, "sgbm model: 0 is BM, 1 is SGBM.", choices=(0, 1))
    sgbm_mode: int = setting(0, "sgbm model: 0 SGBM, 1 HH, 2 3-way, 3 HH4.", (0, 3))
    prefilter_size: int = setting(9, "sgbm model: BM's normalising window, odd.", (5, 255))
    prefilter_cap: int = setting(31, "sgbm model: bound on normalised pixels.", (1, 63))
    correlation_window_size: int = setting(15, "sgbm model: matching window, odd.", (1, 255))
    texture_threshold: int = setting(10, "sgbm model: least texture for BM.", (0, 10000))
    speckle_size: int = setting(100, "sgbm model: smallest region kept, pixels.", (0, 1000))
    speckle_range: int = setting(4, "sgbm model: largest step within a region.", (0, 31))
    disp12_max_diff: int = setting(0, "sgbm model: left-right tolerance, pixels.", (0, 128))
    uniqueness_ratio: float = setting(15.0, "sgbm model: the winner's margin, %.", (0, 100))
    P1: float = setting(200.0, "sgbm model: SGBM's penalty for a step of 1.", (0, 4000))
    P2: float = setting(400.0, "sgbm model: SGBM's penalty for a larger step.", (0, 4000))
    match_border: bool = setting(False, "sgbm model: also match the border that OpenCV skips.")


@dataclass(frozen=True)
class ModelSettings(OpenCvSettings):
    """Which model runs, and how."""

    model: str = setting("stream", "The matcher.", choices=("stream", "paper", "sgbm", "onnx"))
    preset: str = setting(
        "balanced", "stream model: speed against error.", choices=("fast", "balanced", "accurate")
    )
    weights: str = setting("", "Weights file, or ONNX graph. The stream model ships its own.")
    device: str = setting("cpu", "cpu, cuda or cuda:N; onnx model: any provider, as tensorrt.")
    threads: int = setting(0, "CPU threads; 0 takes the cores available, up to 4.", (0, 256))
    iterations: int = setting(20, "paper model: refinements a window.", (1, 200))
    window: int = setting(20, "paper model: frames a window.", (1, 32))
    look_ahead: int = setting(0, "paper model: later frames that a live result awaits.", (0, 31))
    pixel_scale: str = setting(
        "auto",
        "onnx model: its pixels are 0 to 255, 0 to 1, -1 to 1, or ImageNet's. auto tries them.",
        choices=("auto", "byte", "unit", "signed", "imagenet"),
    )
    output_scale: float = setting(1.0, "onnx model: times its output is disparity.", (-8192, 8192))

    @property
    def thread_count(self) -> int:
        """`threads`, with 0 resolved."""
        from sav_ros.kernels.workers import (
            default_count,  # here, since `sav --help` must not load OpenCV
        )

        return self.threads or default_count()


@dataclass(frozen=True)
class MatcherSettings(ModelSettings):
    """The model and its search range, in raw pixel shifts."""

    min_disparity: int = setting(0, "The search starts here, pixels.", (-8192, 8192))
    max_disparity: int = setting(128, "The search ends below this, pixels.", (-8192, 8192))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.max_disparity - self.min_disparity <= MAX_RANGE:
            raise SettingsError(
                f"min_disparity is {self.min_disparity} and max_disparity {self.max_disparity}; "
                f"the range must span 1 to {MAX_RANGE} pixels"
            )
