"""MATLAB's .mat files, read in a child process, because a damaged one can crash SciPy's reader."""

import io
import json
import math
import os
import subprocess
import sys
from typing import Any

_MAX_VALUES = 100
_MAX_SECONDS = 60
_HEADER_7_3 = b"MATLAB 7.3"


def read_mat(data: bytes) -> Any:
    """The small variables, as nested lists and dictionaries. Raises `ValueError` for a bad file."""
    if data.startswith(_HEADER_7_3):
        raise ValueError("it is in MATLAB's format 7.3; save it with -v7")
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__],
            input=data,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            timeout=_MAX_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise ValueError("it is a damaged mat file") from error
    return json.loads(child.stdout)


def _print_as_json(data: bytes) -> None:
    from scipy.io import loadmat, whosmat

    small = [
        name for name, shape, _ in whosmat(io.BytesIO(data)) if math.prod(shape) <= _MAX_VALUES
    ]
    variables = loadmat(io.BytesIO(data), variable_names=small, simplify_cells=True)
    json.dump(variables, sys.stdout, default=lambda x: x.tolist() if hasattr(x, "tolist") else "")


if __name__ == "__main__":
    _print_as_json(sys.stdin.buffer.read())
