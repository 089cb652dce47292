"""Sessions of ONNX Runtime, set up to share the cores and to keep to themselves."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# Its wheels report usage to their maker over the network, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


def open_session(
    graph: bytes | str | Path, threads: int, providers: Sequence[Any] = ("CPUExecutionProvider",)
) -> Any:
    """An `InferenceSession` of a serialised graph or its file. Providers may carry options."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its plan for the second frame on would be a second copy of the working memory.
    options.enable_mem_pattern = False
    # Otherwise its idle threads keep spinning on the cores that the kernels need next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, list(providers))
