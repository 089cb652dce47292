"""Write an ONNX graph as arithmetic, so that a formula can serve both NumPy and the graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from sav_ros.errors import needs_extra

with needs_extra("onnx", "Writing an ONNX graph"):
    from onnx import helper, numpy_helper


@dataclass
class Graph:
    """A list of nodes. A loop's body is another `Graph` that shares `names`."""

    nodes: list[Any] = field(default_factory=list)
    names: Iterator[int] = field(default_factory=count)

    def op(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> "Tensor":
        """Add a node. Inputs that are not tensors become float32 or int64 constants."""
        sources = [self._name_of(value) for value in inputs]
        name = name or f"t{next(self.names)}"
        self.nodes.append(helper.make_node(kind, sources, [name], **attributes))
        return Tensor(self, name)

    def _name_of(self, value: Any) -> str:
        if isinstance(value, Tensor):
            return value.name
        if value is None:
            return ""
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        return self.op("Constant", value=numpy_helper.from_array(array)).name


def _operator(kind: str, swapped: bool = False) -> Any:
    def apply(self: "Tensor", other: Any) -> Any:
        if isinstance(other, float) and other == 0 and kind in ("Add", "Mul"):
            return self if kind == "Add" else other
        return self.graph.op(kind, *((other, self) if swapped else (self, other)))

    return apply


@dataclass(frozen=True)
class Tensor:
    """A named value. An operator adds its node to the left operand's graph."""

    graph: Graph
    name: str

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swapped=True)
    __matmul__, __and__ = _operator("MatMul"), _operator("And")
    __ge__, __le__ = _operator("GreaterOrEqual"), _operator("LessOrEqual")

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        """Add a node whose first input is this."""
        return self.graph.op(kind, self, *others, **attributes)

    def take(self, index: Any, axis: int = 0) -> "Tensor":
        """As numpy.take."""
        return self.op("Gather", index, axis=axis)

    def reshape(self, *shape: int) -> "Tensor":
        """As in ONNX: 0 keeps an axis, and -1 takes the rest."""
        return self.op("Reshape", shape)

    def where(self, chosen: Any, otherwise: Any) -> "Tensor":
        """As numpy.where, on this condition."""
        return self.op("Where", chosen, otherwise)

    def reduce(self, kind: str, *axes: int) -> "Tensor":
        """Sum, Mean, Min, Max, L2 or SumSquare over axes, which are kept with length 1."""
        return self.op(f"Reduce{kind}", axes)
