"""Small ONNX graphs that really match, by sums of differences, in the layouts of real exports."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save

DISPARITIES = 24


class _Builder:
    def __init__(self):
        self.nodes, self.constants = [], []

    def __call__(self, kind, *inputs, output=None, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = output or f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def write_graph(
    path,
    names=("left", "right"),
    channels=3,
    size=("w", "h"),
    last=False,
    batch=1,
    dtype=TensorProto.FLOAT,
    white=255.0,
    factor=1.0,
    offset=0.0,
    output="disparity",
    flow=False,
    shrink=1,
    decoy=False,
):
    """`last` puts the channels last. Pixels over `white` saturate. `shrink` thins the output.

    One input stacks the views in its channels or, with a `batch` of 2, in its batch. Of four, the
    first two are half the size. A `decoy` is an output before the disparity that is none.
    """
    node, inputs, views = _Builder(), [], {}
    for index, name in enumerate(names):
        half = index < len(names) - 2
        width, height = (side // 2 if half else side for side in size)
        shape = [batch, height, width, channels] if last else [batch, channels, height, width]
        inputs.append(helper.make_tensor_value_info(name, dtype, shape))
        view = node("Cast", name, to=TensorProto.FLOAT)
        view = node("Transpose", view, perm=[0, 3, 1, 2]) if last else view
        views[name] = node("Clip", view, np.float32(0), np.float32(white))
    if len(names) == 1:
        axis, step = (0, 1) if batch == 2 else (1, channels // 2)
        left, right = (node("Slice", view, [at], [at + step], [axis]) for at in (0, step))
    else:
        left, right = (views[name] for name in sorted(names[-2:]))
    costs = []
    for shift in range(DISPARITIES):
        moved = node("Pad", right, [0, 0, 0, shift, 0, 0, 0, -shift])
        costs.append(node("ReduceMean", node("Abs", node("Sub", left, moved)), axes=[1]))
    volume = node("AveragePool", node("Concat", *costs, axis=1), kernel_shape=[7, 7], pads=[3] * 4)
    found = node("Cast", node("ArgMin", volume, axis=1), to=TensorProto.FLOAT)
    found = node("Add", node("Mul", found, np.float32(factor)), np.float32(offset))
    found = node("Slice", found, [0, 0], [10**6] * 2, [2, 3], [shrink] * 2)
    found = node("Concat", found, node("Sub", found, found), axis=1) if flow else found
    found = node("Transpose", found, perm=[0, 2, 3, 1]) if last else found
    outputs = [node("Identity", costs[0], output="confidence")] * decoy
    outputs.append(node("Identity", found, output=output))
    described = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph(node.nodes, "stereo", inputs, described, node.constants)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path
