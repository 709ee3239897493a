"""What the native module needs of each array framework. None but NumPy is imported until one of its arrays is seen."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tierdnn._native import Error

Array = TypeVar("Array")
"""An array of NumPy, PyTorch, CuPy or JAX. A result is of the same kind as the first argument."""

PerAxis: TypeAlias = int | Sequence[int]
"""One number for all spatial axes, or one for each."""

Sizes: TypeAlias = tuple[int, ...]


class NumPy:
    """Its methods are those that every framework has."""

    has_strides = True

    def export(self, x: Any) -> Any:
        """Something that DLPack can read, without a wait."""
        x = np.asarray(x)
        return x if x.flags.aligned and x.dtype.isnative else self.packed(x)

    def packed(self, x: Any) -> Any:
        """A row-major copy."""
        return np.array(x, x.dtype.newbyteorder("="), order="C")

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: str | None) -> Any:
        """A new array on the device of `like`, and by default of its type. The strides count elements."""
        if dtype == "bfloat16":
            raise Error("the result would be bfloat16, which NumPy lacks")
        wanted = np.dtype(dtype) if dtype else like.dtype.newbyteorder("=")
        return np.ndarray(shape, wanted, strides=[wanted.itemsize * stride for stride in strides])

    def will_change(self, x: Any, name: str) -> None:
        """Refuses an array that cannot be changed in place."""
        if not (x.flags.writeable and x.flags.aligned and x.dtype.isnative):
            raise Error(f"{name} is changed in place, so it must be writable, aligned and in the machine's byte order")

    def stream(self, gpu: int) -> int | None:
        """The current stream. With None, the call uses the default stream and waits for it."""
        return None

    def exchange(self, kind: type) -> Any:
        """The capsule of DLPack's C functions, for a kind of array that may skip these methods."""
        return None


class Foreign(NumPy):
    """Any other array that speaks DLPack. Its results are NumPy's, so it must be on the CPU."""

    def export(self, x: Any) -> Any:
        return np.from_dlpack(x)

    def packed(self, x: Any) -> Any:
        return super().packed(np.from_dlpack(x))

    def will_change(self, x: Any, name: str) -> None:
        super().will_change(np.from_dlpack(x), name)

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: str | None) -> Any:
        return super().empty(np.from_dlpack(like), shape, strides, dtype)


class PyTorch(NumPy):
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.to_dlpack = torch.utils.dlpack.to_dlpack  # Tensor.__dlpack__ takes several microseconds more.

    def export(self, x: Any) -> Any:
        if x.requires_grad and self.torch.is_grad_enabled():
            raise Error("a tensor requires grad, which a plain function would lose; use tierdnn.torch, or detach it")
        if x.data_ptr() % x.itemsize:  # Weights that are mapped from a file may start anywhere.
            x = x.clone()
        return self.to_dlpack(x.resolve_neg() if x.is_neg() else x)

    def packed(self, x: Any) -> Any:
        return x.clone(memory_format=self.torch.contiguous_format)

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: str | None) -> Any:
        return like.new_empty_strided(shape, strides, dtype=dtype and getattr(self.torch, dtype))

    def will_change(self, x: Any, name: str) -> None:
        if x.data_ptr() % x.itemsize:
            raise Error(f"{name} is changed in place, so it must be aligned")
        self.torch.autograd.graph.increment_version(x)

    def stream(self, gpu: int) -> int:
        return self.torch._C._cuda_getCurrentRawStream(gpu)  # As Triton does: a Stream object takes microseconds.

    def exchange(self, kind: type) -> Any:
        is_plain = kind in (self.torch.Tensor, self.torch.nn.Parameter)
        return getattr(kind, "__dlpack_c_exchange_api__", None) if is_plain else None


class CuPy(NumPy):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def export(self, x: Any) -> Any:
        return x.__dlpack__(stream=-1)

    def packed(self, x: Any) -> Any:
        return x.copy(order="C")

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: str | None) -> Any:
        y = self.cupy.empty(shape, dtype or like.dtype)
        return self.cupy.ndarray(shape, y.dtype, y.data, [y.itemsize * stride for stride in strides])

    def will_change(self, x: Any, name: str) -> None:
        pass

    def stream(self, gpu: int) -> int:
        return self.cupy.cuda.get_current_stream(gpu).ptr


class Jax(NumPy):
    """JAX shows its stream to nobody, so a call waits for its inputs and for its results."""

    has_strides = False

    def __init__(self, jax: Any) -> None:
        self.jax = jax

    def export(self, x: Any) -> Any:
        return x.block_until_ready().__dlpack__()

    def packed(self, x: Any) -> Any:
        return x.copy()

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: str | None) -> Any:
        y = self.jax.numpy.zeros(shape, dtype or like.dtype, device=like.device)
        if dtype and y.dtype.name != dtype:
            raise Error(f"the result would be {dtype}, which JAX has only with jax_enable_x64")
        return y

    def will_change(self, x: Any, name: str) -> None:
        raise Error(f"{name} is changed in place, which JAX's arrays cannot be")


_frameworks = {"torch": ("Tensor", PyTorch), "cupy": ("ndarray", CuPy), "jax": ("Array", Jax)}
_adapters: dict[str, NumPy] = {"numpy": NumPy(), "foreign": Foreign()}


def framework_of(x: Any, name: str) -> NumPy:
    """The native module asks once for each type."""
    for module, (array_type, adapter) in _frameworks.items():
        if module in sys.modules and isinstance(x, getattr(sys.modules[module], array_type)):
            if module == "jax" and isinstance(x, sys.modules[module].core.Tracer):
                raise TypeError(f"{name} is being traced by JAX; call TierDNN outside jit, or by jax.pure_callback")
            return _adapters.setdefault(module, adapter(sys.modules[module]))
    if "numpy.ma" in sys.modules and isinstance(x, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored")
    if isinstance(x, np.ndarray | np.generic):
        return _adapters["numpy"]
    if hasattr(x, "__dlpack__"):
        return _adapters["foreign"]
    raise TypeError(f"{name} is of type {type(x).__name__}, but must be an array of NumPy, PyTorch, CuPy or JAX")


def name_of_type(dtype: Any) -> str | None:
    """Such as "float32", from any framework's type or from its name."""
    if dtype is None or isinstance(dtype, str):
        return dtype
    return str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else np.dtype(dtype).name
