"""Runs an exported network with ONNX Runtime."""

import os

import numpy as np
import onnxruntime

GRAPH = "network.onnx"
INPUTS = "scene-memory-1"  # names what the planes mean; a model only works with its own
_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


class Runtime:
    """A graph, ready to run from any number of threads."""

    def __init__(self, graph: bytes, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        # The network is too small to keep more than a few threads busy.
        options.intra_op_num_threads = threads or min(usable_cores(), 4)
        options.log_severity_level = 4  # failures arrive as exceptions
        providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
        self._session = onnxruntime.InferenceSession(graph, options, providers)
        self.provider: str = self._session.get_providers()[0]

    def __call__(self, planes: np.ndarray, context: np.ndarray) -> np.ndarray:
        """Probabilities (2, height, width) of gas and of a source, for one frame."""
        return self._session.run(None, {"planes": planes[None], "context": context[None]})[0][0]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
