"""A graph's file, loaded on the device that was asked for."""

from pathlib import Path

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.images import Array, size_text
from sav_ros.stereo.onnx.inputs import GraphInputs
from sav_ros.stereo.runtime import onnxruntime, open_session

_CPU, _SUFFIX = "CPUExecutionProvider", "ExecutionProvider"
_REMOTE = "AzureExecutionProvider"


class StereoGraph:
    """It runs the graph, and knows nothing yet of what its outputs mean."""

    def __init__(self, path: str, device: str, threads: int) -> None:
        self.name, (provider, options) = path, _provider(device)
        if not Path(path).is_file():
            raise InputError(f"the graph {path} is not a file")
        providers = [(provider, options), _CPU] if provider != _CPU else [_CPU]
        try:
            self._session = open_session(path, threads, providers)  # type: ignore[arg-type]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"ONNX Runtime cannot load {path}: {error}") from error
        if provider not in self._session.get_providers():
            raise SettingsError(f"device is {device!r}, but {provider} did not start")
        self.inputs = GraphInputs(self._session.get_inputs(), path)
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]

    def run(self, left: Array, right: Array, scale: str, outputs: list[str]) -> dict[str, Array]:
        """Those outputs that are maps, as H x W x C float32, for views of `inputs.size_for`."""
        feed = self.inputs.feed(left, right, scale)
        try:
            tensors = self._session.run(outputs, feed)
        except Exception as error:
            raise InputError(f"{self.name} failed on {size_text(left)} images: {error}") from error
        maps = {name: _as_map(tensor) for name, tensor in zip(outputs, tensors, strict=True)}
        return {name: each for name, each in maps.items() if each is not None}

    def aligned(self, output: Array, view: Array) -> Array:
        """An output's first channel, with a value for each pixel of the view it came from."""
        height, width = view.shape[:2]
        size = self.inputs.padded((width, height))
        whole = cv2.resize(output[..., 0], size, interpolation=cv2.INTER_NEAREST_EXACT)
        return whole[:height, :width]


def _as_map(tensor: object) -> Array | None:
    if not isinstance(tensor, np.ndarray) or tensor.dtype.kind not in "fiu":
        return None
    found = np.atleast_3d(squeezed) if (squeezed := tensor.squeeze()).ndim in (2, 3) else None
    if found is not None and found.shape[0] == 2:
        found = found.transpose(1, 2, 0)
    return found.astype(np.float32) if found is not None and found.shape[2] <= 2 else None


def _provider(device: str) -> tuple[str, dict[str, str]]:
    """From cpu, cuda:1, tensorrt, openvino and so on."""
    names = (each for each in onnxruntime.get_available_providers() if each != _REMOTE)
    present = {each.removesuffix(_SUFFIX).lower(): each for each in names}
    kind, _, index = device.lower().partition(":")
    provider = present.get(kind.removesuffix(_SUFFIX.lower()))
    if provider is None or (index and not index.isdecimal()):
        raise SettingsError(
            f"device is {device!r}; this ONNX Runtime offers only {', '.join(present)}. Others "
            "come with its other builds, such as onnxruntime-gpu"
        )
    return provider, {"device_id": index} if index else {}
