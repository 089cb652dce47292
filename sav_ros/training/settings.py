"""The settings of a training run."""

from dataclasses import dataclass

from sav_ros.errors import SettingsError
from sav_ros.settings import Settings, setting

RECIPES = {
    "stream": {"steps": 200_000, "batch": 4, "width": 384, "height": 224},
    "paper": {"steps": 80_000, "batch": 1, "width": 512, "height": 256},
}
"""What 0 stands for."""


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """For steps, batch, width and height, 0 takes the model's own recipe."""

    model: str = setting("stream", "The network to train.", choices=("stream", "paper"))
    start: str = setting("", "Weights to start from; 'shipped' names the package's own.")
    prior: str = setting("", "paper model: Video Depth Anything Small, to start without weights.")
    data: str = setting("", "A folder with left/, right/ and disp/, mixed with synthetic clips.")
    data_share: float = setting(0.5, "The share of clips that come from that folder.", (0, 1))
    steps: int = setting(0, "Steps in all, a resumed run's included. 0: the model's.", (0, 10**9))
    batch: int = setting(0, "Clips a step, in each process. 0: the model's.", (0, 1024))
    width: int = setting(0, "Crop width, a multiple of 32. 0: the model's.", (0, 2048))
    height: int = setting(0, "Crop height, likewise.", (0, 1280))
    rate: float = setting(1.0, "Learning rate, as a multiple of the model's own.", (0, 100))
    device: str = setting("cpu", "cpu or cuda.", choices=("cpu", "cuda"))
    actors: int = setting(0, "stream model: processes that render scenes for a GPU.", (0, 256))
    replay: int = setting(512, "stream model: frames kept to learn from, a process.", (1, 10**6))
    compile: bool = setting(True, "Fuse the loss with torch.compile, which needs a C++ compiler.")
    seed: int = setting(0, "Seed of the weights and the scenes.", (0, 2**31))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in RECIPES[self.model].items():
            object.__setattr__(self, name, getattr(self, name) or value)
        least = 128 if self.model == "stream" else 64
        if self.width % 32 or self.height % 32 or min(self.width, self.height) < least:
            raise SettingsError(
                f"the crop is {self.width} x {self.height}; each side must be a multiple of 32, "
                f"from {least} up"
            )
