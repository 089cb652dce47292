"""A run's checkpoint: `model`, `step`, `network`, its running `average`, and `optimizers`."""

from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from sav_ros.errors import InputError
from sav_ros.recordings.files import write_whole
from sav_ros.stereo.stream.layout import STAGES
from sav_ros.stereo.stream.weights import FIRST_KERNELS, widened

FORMAT = 2
"""Format 1 differs only in that its stream network does not read the colour clues."""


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
    if not isinstance(state, dict) or state.get("format") not in (1, FORMAT):
        raise InputError(f"{path} is not a checkpoint of `sav train` in a format up to {FORMAT}")
    if state["format"] == 1 and state["model"] == "stream":
        _add_colour_clues(state)
    return state


def _add_colour_clues(state: dict[str, Any]) -> None:
    for stage, name in zip(STAGES, FIRST_KERNELS, strict=True):
        shape = state["network"][name].shape[:2]  # which no other of Muon's matrices has
        places = [(state["network"], name), (state["average"], name)]
        for held in state["optimizers"][0]["state"].values():
            places += [(held, key) for key, matrix in held.items() if matrix.shape == shape]
        for tensors, key in places:
            tensors[key] = torch.from_numpy(widened(tensors[key].numpy(), stage))
