"""NumPy's .npz archives, which may come damaged."""

from typing import BinaryIO

import numpy as np

from sav_ros.images import Array

MAX_BYTES = 400_000_000
"""Unpacked."""


def read_npz(file: BinaryIO) -> dict[str, Array]:
    """Every array, with nothing unpickled. Raises `ValueError` for a bad file."""
    try:
        with np.load(file, allow_pickle=False) as archive:
            if sum(item.file_size for item in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES} bytes")
            return {name: np.asarray(member) for name, member in archive.items()}
    except ValueError:
        raise
    except Exception as error:  # The zip reader and each of its codecs have types of their own.
        raise ValueError(f"it is a damaged npz file: {error}") from error
