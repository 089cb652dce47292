"""Checkpoint files: the authors' as they are released, and those trained here."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sav_ros.errors import InputError
from sav_ros.stereo.paper.network import StereoAnyVideo
from sav_ros.stereo.paper.tensor_names import AUTHORS_PRIOR, our_name
from sav_ros.stereo.paper.widths import Widths


def load_network(path: str | Path) -> StereoAnyVideo:
    """The network in a checkpoint, on the CPU. Every tensor must be there, and no other."""
    stored = _read(path)
    try:
        network = StereoAnyVideo(Widths(**stored.get("widths", {})))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} has unusable widths: {stored['widths']!r}") from error
    complaint = f"{path} is not a Stereo Any Video checkpoint"
    network.load_state_dict(_fitted(_tensors(stored), network.state_dict(), complaint))
    return network.eval()


def load_prior(network: StereoAnyVideo, path: str | Path) -> None:
    """Fill the frozen prior from Video Depth Anything's own checkpoint, to start training."""
    tensors = {AUTHORS_PRIOR + name: value for name, value in _tensors(_read(path)).items()}
    complaint = f"{path} is not a Video Depth Anything Small checkpoint"
    fitted = _fitted(tensors, network.prior.state_dict(prefix="prior."), complaint)
    network.prior.load_state_dict({k.removeprefix("prior."): v for k, v in fitted.items()})


def checkpoint_of(network: StereoAnyVideo) -> dict[str, Any]:
    """What to `torch.save` for `load_network`. Other keys, such as an optimiser, may be added."""
    return {"model": network.state_dict(), "widths": asdict(network.widths)}


def _read(path: str | Path) -> Mapping[Any, Any]:
    try:
        stored = torch.load(Path(path).expanduser(), map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"cannot read the checkpoint {path}: {error.strerror}") from error
    except Exception as error:  # A damaged file can fail anywhere in the unpickler.
        raise InputError(f"{path} is not a whole PyTorch checkpoint of plain tensors") from error
    if not isinstance(stored, Mapping):
        raise InputError(f"{path} holds a {type(stored).__name__}, not named tensors")
    return stored


def _tensors(stored: Mapping[Any, Any]) -> dict[str, Any]:
    """The state dict, out of the wrappers that trainers put around it."""
    for wrapper in ("model", "state_dict"):
        if isinstance(stored.get(wrapper), Mapping):
            stored = stored[wrapper]
    return {str(name).removeprefix("module."): value for name, value in stored.items()}


def _fitted(
    tensors: Mapping[str, Any], wanted: Mapping[str, Tensor], complaint: str
) -> dict[str, Tensor]:
    """`tensors` under our names, if they are exactly those wanted."""
    fitted = {}
    for stored_name, value in tensors.items():
        name = our_name(stored_name)
        if name is None:
            continue
        if name not in wanted or not isinstance(value, Tensor):
            raise InputError(f"{complaint}: {stored_name} does not belong in one")
        if value.shape != wanted[name].shape:
            shapes = f"{tuple(value.shape)}, not {tuple(wanted[name].shape)}"
            raise InputError(f"{complaint}: {stored_name} has shape {shapes}")
        if not value.isfinite().all():
            raise InputError(f"{complaint}: {stored_name} holds NaN or infinity")
        fitted[name] = value
    if missing := [name for name in wanted if name not in fitted]:
        raise InputError(f"{complaint}: it lacks {len(missing)} tensors, first {missing[0]}")
    return fitted
