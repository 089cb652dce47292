"""A run's checkpoint: `model`, `step`, `network`, its running `average`, and `optimizers`."""

from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from sav_ros.errors import InputError
from sav_ros.recordings.files import write_whole

FORMAT = 3
"""Earlier ones differ only in the widths of the stream network, which its tensors show."""


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """An interruption leaves the last one whole."""
    torch.save(state | {"format": FORMAT}, data := BytesIO())
    write_whole(path, data.getbuffer())


def read_checkpoint(path: Path) -> dict[str, Any]:
    """What `write_checkpoint` was given, by this release or an earlier one."""
    try:
        state = torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch raises many types for a file that is not its own
        raise InputError(f"{path} is not a checkpoint of `sav train`: {error}") from error
    if not isinstance(state, dict) or state.get("format") not in range(1, FORMAT + 1):
        raise InputError(f"{path} is not a checkpoint of `sav train` in a format up to {FORMAT}")
    return state
