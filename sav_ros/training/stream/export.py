"""From a trained stream network to the weights file, with int8 ONNX graphs."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from sav_ros.images import Array
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.engines import Engine, torch_engines
from sav_ros.stereo.stream.layout import INPUT_STEP, OUTPUT_STEP, ZERO
from sav_ros.stereo.stream.model import StreamModel
from sav_ros.stereo.stream.network import StreamNetwork
from sav_ros.stereo.stream.weights import StreamWeights
from sav_ros.training.scenes.clips import random_clip

_STEPS = {"evidence": INPUT_STEP, "scores": OUTPUT_STEP, "features": INPUT_STEP}


def export_stream(state: dict[str, Tensor], clips: int = 24) -> StreamWeights:
    """Quantise a state dict, calibrating on that many synthetic clips."""
    tensors = {name: value.half().contiguous().numpy() for name, value in state.items()}
    evidence = _sample_evidence(StreamWeights([], tensors), clips)
    stages = StreamNetwork.holding(tensors).stages
    return StreamWeights([_graph(*each) for each in zip(stages, evidence, strict=True)], tensors)


def _sample_evidence(weights: StreamWeights, clips: int) -> list[list[Array]]:
    def record(engine: Engine, seen: list[Array], evidence: Array) -> list[Array]:
        seen.append(evidence.copy())
        return engine(evidence)

    engines = torch_engines(weights, "cpu")
    seen: list[list[Array]] = [[] for _ in engines]
    recorders: list[Engine] = [partial(record, *each) for each in zip(engines, seen, strict=True)]
    model, rng = (
        StreamModel(MatcherSettings(threads=1), weights, recorders),
        np.random.default_rng(0),
    )
    for samples in seen:
        samples.clear()
    for _ in range(clips):
        model.reset()
        for frame in islice(random_clip(rng, (512, 320)), 2):
            model.process(frame.left, frame.right)
    return seen


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, evidence: list[Array]) -> None:
        self._values: Iterator[Array] = map(_values, evidence)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"evidence": values} for values in self._values), None)


def _values(codes: Array) -> Array:
    return (codes.transpose(0, 3, 1, 2).astype(np.float32) - ZERO) * INPUT_STEP


def _graph(stage: nn.Module, evidence: list[Array]) -> bytes:
    example = torch.from_numpy(_values(evidence[0]))
    names = list(_STEPS)[: 1 + len(stage(example))]
    fixed = {
        name: [
            {"scale": np.array(_STEPS[name], np.float32), "zero_point": np.array(ZERO, np.uint8)}
        ]
        for name in names
    }
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exact, rounded = (Path(scratch) / name for name in ("float.onnx", "int8.onnx"))
        torch.onnx.export(
            stage, (example,), exact, input_names=names[:1], output_names=names[1:], dynamo=False,
            dynamic_axes={name: {2: "h", 3: "w"} for name in names}, opset_version=17,
        )  # fmt: skip
        # 7-bit weights: without VNNI, x86 adds pairs of 8-bit products in 16 bits and saturates.
        logging.disable(logging.WARNING)  # it advises a step that these graphs do not need
        quantization.quantize_static(
            exact, rounded, _Samples(evidence), per_channel=True, reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": fixed, "CalibMovingAverage": True},
        )  # fmt: skip
        logging.disable(logging.NOTSET)
        model = onnx.load(rounded)
    _use_bytes(model.graph)
    return model.SerializeToString()


def _use_bytes(graph: onnx.GraphProto) -> None:
    """Make the graph take and give channels-last bytes, which ONNX Runtime convolves in place."""
    for port in (*graph.input, *graph.output):
        inward = port.name == "evidence"
        (node,) = (n for n in graph.node if port.name in (n.input if inward else n.output))
        order = [0, 3, 1, 2] if inward else [0, 2, 3, 1]
        node.CopyFrom(onnx.helper.make_node("Transpose", node.input[:1], node.output, perm=order))
        shape = 1, "h", "w", port.type.tensor_type.shape.dim[1].dim_value or None
        port.CopyFrom(onnx.helper.make_tensor_value_info(port.name, onnx.TensorProto.UINT8, shape))
    # A shape can be read from the bytes, without making floats of them.
    codes = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "DequantizeLinear"}
    for node in graph.node:
        if node.op_type == "Shape":
            node.input[0] = codes.get(node.input[0], node.input[0])
    used = {name for node in graph.node for name in node.input}
    used |= {port.name for port in graph.output}
    for node in [node for node in graph.node if not used.intersection(node.output)]:
        graph.node.remove(node)
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    del graph.initializer[:], graph.value_info[:]
    graph.initializer.extend(kept)
