"""The stream model's weights file: one .npz that serves both inference and further training."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array
from sav_ros.stereo.stream.layout import STAGES, Stage

FORMAT = 2
"""Format 1 differs only in that its stages do not read the colour clues."""
SHIPPED = Path(__file__).with_name("weights.npz")
FIRST_KERNELS = [f"stages.{i}.body.0.0.weight" for i in range(len(STAGES))]
"""The tensors that read each stage's evidence, along their axis 1."""


def widened(kernel: Array, stage: Stage) -> Array:
    """One of `FIRST_KERNELS`, with zeros for any leading channels that it does not read."""
    return np.insert(kernel, [0] * (stage.channels - kernel.shape[1]), 0, axis=1)


@dataclass(frozen=True)
class StreamWeights:
    """The same network twice over."""

    graphs: list[bytes]
    """An int8 ONNX graph for each stage."""
    tensors: dict[str, Array]
    """The torch state dict, as float16."""

    @classmethod
    def load(cls, path: str | Path) -> "StreamWeights":
        """Read a file that `save` wrote."""
        try:
            with np.load(path) as stored:
                if int(stored["format"]) not in (1, FORMAT):
                    raise InputError(f"{path} has format {stored['format']}; this is {FORMAT}")
                graphs = [stored[f"graph{i}"].tobytes() for i in range(len(STAGES))]
                tensors = {k: stored[k] for k in stored if k.startswith("stages.")}
                for stage, name in zip(STAGES, FIRST_KERNELS, strict=True):
                    tensors[name] = widened(tensors[name], stage)
                return cls(graphs, tensors)
        except OSError as error:
            raise InputError(f"cannot read the weights {path}: {error.strerror}") from error
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a stream model that `sav export` wrote") from error

    def save(self, path: Path) -> None:
        """Write to exactly this path."""
        arrays = {f"graph{i}": np.frombuffer(g, np.uint8) for i, g in enumerate(self.graphs)}
        with path.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, **arrays, **self.tensors)  # type: ignore[arg-type]
