"""What runs a stage: ONNX Runtime on a CPU, or torch on a GPU. Bytes in, bytes out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sav_ros.errors import needs_extra
from sav_ros.images import Array
from sav_ros.stereo.runtime import open_session
from sav_ros.stereo.stream.weights import StreamWeights

Engine = Callable[[Array], list[Array]]
"""From one stage's evidence to its outputs, each 1 x h x w x channels. Any thread may call it."""


def onnx_engines(weights: StreamWeights, threads: int) -> list[Engine]:
    """The int8 graphs. Only the first has threads of its own: the others run in parts."""

    def run(session: Any, evidence: Array) -> list[Array]:
        return session.run(None, {"evidence": evidence})

    first, *others = weights.graphs
    sessions = open_session(first, threads), *(open_session(graph, 1) for graph in others)
    return [partial(run, session) for session in sessions]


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
