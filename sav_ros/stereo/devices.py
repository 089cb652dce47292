"""Where torch runs."""

import torch

from sav_ros.errors import SettingsError


def torch_device(name: str) -> torch.device:
    """The device of that name, or an error that lists those present."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if name not in present:
        raise SettingsError(f"device is {name!r}; torch finds only {', '.join(present)}")
    return torch.device(name)
