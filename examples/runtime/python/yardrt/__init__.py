"""Add, matmul and softmax on float32 tensors, on the CPU or with CUDA."""

from array import array
from typing import Any, Literal

from yardrt import _core
from yardrt._core import CudaUnavailableError, cuda_available

__all__ = ["CudaUnavailableError", "add", "cuda_available", "matmul", "softmax"]

Device = Literal["cpu", "cuda"]


def add(a: Any, b: Any, *, device: Device = "cpu") -> memoryview:
    """Add two tensors of one shape."""
    return memoryview(_core.add(_tensor(a), _tensor(b), _on_cuda(device)))


def matmul(a: Any, b: Any, *, device: Device = "cpu") -> memoryview:
    """Multiply two matrices."""
    return memoryview(_core.matmul(_tensor(a), _tensor(b), _on_cuda(device)))


def softmax(values: Any, *, device: Device = "cpu") -> memoryview:
    """Take the softmax over the last dimension."""
    return memoryview(_core.softmax(_tensor(values), _on_cuda(device)))


def _on_cuda(device: Device) -> bool:
    if device not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu' or 'cuda', not {device!r}")
    return device == "cuda"


def _tensor(source: Any) -> _core.Tensor:
    if not isinstance(source, list | tuple):
        return _core.from_buffer(source)
    shape: list[int] = []
    level: list[Any] = [source]
    while isinstance(level[0], list | tuple):
        shape.append(len(level[0]))
        if shape[-1] == 0 or any(len(row) != shape[-1] for row in level):
            raise ValueError("nested lists must be rectangular and not empty")
        level = [item for row in level for item in row]
    return _core.from_buffer(memoryview(array("f", level)).cast("B").cast("f", shape))
