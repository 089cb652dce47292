"""What runs a stage: ONNX Runtime on a CPU, or torch on a GPU. Bytes in, bytes out."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from sav_ros.errors import needs_extra
from sav_ros.images import Array
from sav_ros.stereo.runtime import open_session
from sav_ros.stereo.stream.layout import STAGES
from sav_ros.stereo.stream.weights import StreamWeights

Engine = Callable[[Array], list[Array]]
"""From one stage's evidence to its outputs, each 1 x h x w x channels."""
_BAND_CELLS = 40_000


def onnx_engines(weights: StreamWeights, threads: int) -> list[Engine]:
    """The int8 graphs."""
    sessions = (open_session(graph, threads) for graph in weights.graphs)
    return [
        partial(in_bands, partial(_run_session, session), stage.sight, _BAND_CELLS)
        for session, stage in zip(sessions, STAGES, strict=True)
    ]


def _run_session(session: Any, evidence: Array) -> list[Array]:
    # A graph stored in format 1 takes only the last of the channels.
    channels = session.get_inputs()[0].shape[3]
    return session.run(None, {"evidence": np.ascontiguousarray(evidence[..., -channels:])})


def in_bands(engine: Engine, sight: int, cells: int, evidence: Array) -> list[Array]:
    """The engine's outputs, worked out about that many cells at a time to bound its memory."""
    _, height, width, _ = evidence.shape
    rows = sight * max(ceil(height / ceil(height * width / cells) / sight), 4)
    if rows >= height:
        return engine(evidence)
    outputs: list[Array] = []
    for top in range(0, height, rows):
        above = min(top, sight)
        parts = engine(evidence[:, top - above : top + rows + sight])
        outputs = outputs or [np.empty((1, height, *part.shape[2:]), np.uint8) for part in parts]
        for output, part in zip(outputs, parts, strict=True):
            output[:, top : top + rows] = part[:, above : above + rows]
    return outputs


def torch_engines(weights: StreamWeights, device: str) -> list[Engine]:
    """The float network."""
    with needs_extra("torch", f"device {device!r}"):
        import torch

        from sav_ros.stereo.devices import torch_device
        from sav_ros.stereo.stream.network import StreamNetwork, from_bytes, to_bytes

    target = torch_device(device)
    network = StreamNetwork.holding(weights.tensors).to(target)

    @torch.inference_mode()
    def run(stage: torch.nn.Module, evidence: Array) -> list[Array]:
        outputs = stage(from_bytes(torch.from_numpy(evidence).to(target)))
        return [output.cpu().numpy() for output in to_bytes(outputs)]

    return [partial(run, stage) for stage in network.stages]
