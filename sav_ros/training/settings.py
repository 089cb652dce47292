"""The settings of a training run."""

from dataclasses import dataclass

from sav_ros.settings import Settings, setting


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """The defaults are the recipe of the shipped weights, run on two processes."""

    model: str = setting("stream", "The network to train.", choices=("stream", "paper"))
    start: str = setting("", "Weights to start from; 'shipped' names the package's own.")
    data: str = setting("", "A folder with left/, right/ and disp/, mixed with synthetic clips.")
    data_share: float = setting(0.5, "The share of clips that come from that folder.", (0, 1))
    steps: int = setting(40_000, "Steps in all, those of a resumed run included.", (1, 10**9))
    batch: int = setting(4, "Clips a step, in each process.", (1, 1024))
    width: int = setting(384, "Crop width, a multiple of 32.", (128, 2048))
    height: int = setting(224, "Crop height, a multiple of 32.", (128, 2048))
    rate: float = setting(1.0, "Learning rate, as a multiple of the model's own.", (0, 100))
    device: str = setting("cpu", "cpu or cuda.", choices=("cpu", "cuda"))
    compile: bool = setting(True, "Fuse the loss with torch.compile, which needs a C++ compiler.")
    seed: int = setting(0, "Seed of the weights and the scenes.", (0, 2**31))
