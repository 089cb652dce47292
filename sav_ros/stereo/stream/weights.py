"""The stream model's weights file: one .npz that serves both inference and further training."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array
from sav_ros.npz import read_npz
from sav_ros.stereo.stream.layout import STAGES, Stage, stages_reading

FORMAT = 3
"""Earlier ones read fewer inputs: see `layout.stages_reading`."""
SHIPPED = Path(__file__).with_name("weights.npz")
FIRST_KERNELS = [f"stages.{i}.body.0.0.weight" for i in range(len(STAGES))]
"""The tensors that read each stage's evidence, along their axis 1."""


@dataclass(frozen=True)
class StreamWeights:
    """The same network twice over."""

    graphs: list[bytes]
    """An int8 ONNX graph for each stage."""
    tensors: dict[str, Array]
    """The torch state dict, as float16."""

    @property
    def stages(self) -> tuple[Stage, ...]:
        """What these weights read and write."""
        return stages_reading(self.tensors[FIRST_KERNELS[0]].shape[1])

    @classmethod
    def load(cls, path: str | Path) -> "StreamWeights":
        """Read a file that `save` wrote."""
        try:
            with Path(path).open("rb") as file:
                stored = read_npz(file)
            if not 1 <= (version := int(stored["format"])) <= FORMAT:
                raise InputError(f"{path} has format {version}; this is {FORMAT}")
            graphs = [stored[f"graph{i}"].tobytes() for i in range(len(STAGES))]
            tensors = {k: v for k, v in stored.items() if k.startswith("stages.")}
            stages_reading(tensors[FIRST_KERNELS[0]].shape[1])
            return cls(graphs, tensors)
        except OSError as error:
            raise InputError(f"cannot read the weights {path}: {error.strerror}") from error
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a stream model that `sav export` wrote") from error

    def save(self, path: Path) -> None:
        """Write to exactly this path."""
        arrays = {f"graph{i}": np.frombuffer(g, np.uint8) for i, g in enumerate(self.graphs)}
        with path.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, **arrays, **self.tensors)  # type: ignore[arg-type]
