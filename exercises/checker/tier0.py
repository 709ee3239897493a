"""The judge: the library's tier 0, in double precision, through its C interface."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from checker import toolchain
from checker.calls import Array
from checker.course import BadInput

# The values of the enumerators in <cudnn.h>.
DOUBLE = 1
NCHW, NHWC, CROSS_CORRELATION, PROPAGATE_NAN = 0, 1, 1, 1
ACTIVATIONS = {"relu": 1, "tanh": 2}
POOLINGS = {"max": 0, "mean_padded": 1, "mean": 2}
REDUCTIONS = {"sum": 0, "max": 3}
SOFTMAX_ACCURATE, SOFTMAX_LOG, SOFTMAX_CHANNEL = 1, 2, 1
BATCHNORM_SPATIAL = 1
LSTM, DOUBLE_BIAS = 2, 2

ONE, ZERO = np.ones(1), np.zeros(1)
NO_WORKSPACE = (None, ctypes.c_size_t(0))


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(toolchain.settings()["library"])


def call(function: str, *arguments: Any) -> None:
    def convert(argument: Any) -> Any:
        if isinstance(argument, np.ndarray):
            return ctypes.c_void_p(argument.ctypes.data)
        return ctypes.c_double(argument) if isinstance(argument, float) else argument

    if getattr(library(), function)(*map(convert, arguments)) != 0:
        message = ctypes.create_string_buffer(1000)
        library().cudnnGetLastErrorString(message, ctypes.c_size_t(len(message)))
        raise BadInput(f"tier 0 cannot judge: {message.value.decode(errors='replace')}")


@functools.cache
def handle() -> ctypes.c_void_p:
    for name in ("TIERDNN_RUNG", "TIERDNN_TRACE", "TIERDNN_VERIFY"):
        os.environ.pop(name, None)
    os.environ["TIERDNN_TIER"] = "0"
    made = ctypes.c_void_p()
    call("cudnnCreate", ctypes.byref(made))
    return made


def uses_gpu() -> bool:
    device, name = ctypes.c_int(), ctypes.c_char_p()
    call("tierdnnGetDevice", handle(), ctypes.byref(device), ctypes.byref(name))
    return device.value == 0


def has_kernels() -> bool:
    """Whether there are tiers 1 and 2, as there are not in the student edition."""
    found = library().tierdnnSetTier(handle(), 1) == 0
    call("tierdnnSetTier", handle(), 0)
    return bool(found)


def wide(values: Array) -> Array:
    return np.array(values, np.float64, order="C")


class Descriptors(contextlib.ExitStack):
    """Makes descriptors, and destroys them at the end of its `with`."""

    def make(self, kind: str, setter: str, *settings: Any) -> ctypes.c_void_p:
        descriptor = ctypes.c_void_p()
        call(f"cudnnCreate{kind}Descriptor", ctypes.byref(descriptor))
        self.callback(call, f"cudnnDestroy{kind}Descriptor", descriptor)
        call(setter, descriptor, *settings)
        return descriptor

    def tensor(self, values: Array) -> tuple[ctypes.c_void_p, Array]:
        """A descriptor and the data, as the interface takes them. Missing axes are added at the end."""
        sizes = (*values.shape, 1, 1, 1)[:4]
        return self.make("Tensor", "cudnnSetTensor4dDescriptor", NCHW, DOUBLE, *sizes), values

    def filter(self, values: Array) -> tuple[ctypes.c_void_p, Array]:
        return self.make("Filter", "cudnnSetFilter4dDescriptor", DOUBLE, NCHW, *values.shape), values

    def convolution(self, pad: int, stride: int, dilation: int) -> ctypes.c_void_p:
        steps = (pad, pad, stride, stride, dilation, dilation)
        return self.make("Convolution", "cudnnSetConvolution2dDescriptor", *steps, CROSS_CORRELATION, DOUBLE)

    def activation(self, mode: str) -> ctypes.c_void_p:
        return self.make("Activation", "cudnnSetActivationDescriptor", ACTIVATIONS[mode], PROPAGATE_NAN, 0.0)

    def pooling(self, mode: str, window: int, pad: int, stride: int) -> ctypes.c_void_p:
        sizes = (window, window, pad, pad, stride, stride)
        return self.make("Pooling", "cudnnSetPooling2dDescriptor", POOLINGS[mode], PROPAGATE_NAN, *sizes)


def output_size(size: int, window: int, pad: int = 0, stride: int = 1, dilation: int = 1) -> int:
    return (size + 2 * pad - dilation * (window - 1) - 1) // stride + 1


def add(a: Array, c: Array) -> Array:
    """c + a, where a has size 1 along the axes that it is broadcast on."""
    c = wide(c)
    with Descriptors() as d:
        call("cudnnAddTensor", handle(), ONE, *d.tensor(wide(a)), ONE, *d.tensor(c))
    return c


def to_nhwc(x: Array) -> Array:
    N, C, H, W = x.shape
    y = np.zeros((N, H, W, C))
    with Descriptors() as d:
        y_desc = d.make("Tensor", "cudnnSetTensor4dDescriptor", NHWC, DOUBLE, N, C, H, W)
        call("cudnnTransformTensor", handle(), ONE, *d.tensor(wide(x)), ZERO, y_desc, y)
    return y


def reduce(operation: str, x: Array) -> Array:
    y = np.zeros(1)
    with Descriptors() as d:
        how = d.make("ReduceTensor", "cudnnSetReduceTensorDescriptor", REDUCTIONS[operation], DOUBLE, 1, 0, 0)
        tensors = (ONE, *d.tensor(wide(x)), ZERO, *d.tensor(y))
        call("cudnnReduceTensor", handle(), how, *NO_WORKSPACE, *NO_WORKSPACE, *tensors)
    return y


def activation(mode: str, x: Array) -> Array:
    y = np.zeros(x.shape)
    with Descriptors() as d:
        call("cudnnActivationForward", handle(), d.activation(mode), ONE, *d.tensor(wide(x)), ZERO, *d.tensor(y))
    return y


def activation_backward(mode: str, x: Array, dy: Array) -> Array:
    dx = np.zeros(x.shape)
    with Descriptors() as d:
        inputs = (*d.tensor(activation(mode, x)), *d.tensor(wide(dy)), *d.tensor(wide(x)))
        call("cudnnActivationBackward", handle(), d.activation(mode), ONE, *inputs, ZERO, *d.tensor(dx))
    return dx


def softmax(x: Array, logarithm: bool = False) -> Array:
    """Along the second axis."""
    y, how = np.zeros(x.shape), (SOFTMAX_LOG if logarithm else SOFTMAX_ACCURATE, SOFTMAX_CHANNEL)
    with Descriptors() as d:
        call("cudnnSoftmaxForward", handle(), *how, ONE, *d.tensor(wide(x)), ZERO, *d.tensor(y))
    return y


def softmax_backward(y: Array, dy: Array, logarithm: bool = False) -> Array:
    dx, how = np.zeros(y.shape), (SOFTMAX_LOG if logarithm else SOFTMAX_ACCURATE, SOFTMAX_CHANNEL)
    with Descriptors() as d:
        call("cudnnSoftmaxBackward", handle(), *how, ONE, *d.tensor(wide(y)), *d.tensor(wide(dy)), ZERO, *d.tensor(dx))
    return dx


def pool(mode: str, x: Array, window: int, pad: int, stride: int) -> Array:
    y = np.zeros((*x.shape[:2], *(output_size(size, window, pad, stride) for size in x.shape[2:])))
    with Descriptors() as d:
        how = d.pooling(mode, window, pad, stride)
        call("cudnnPoolingForward", handle(), how, ONE, *d.tensor(wide(x)), ZERO, *d.tensor(y))
    return y


def pool_backward(mode: str, x: Array, dy: Array, window: int, pad: int, stride: int) -> Array:
    dx = np.zeros(x.shape)
    with Descriptors() as d:
        inputs = (*d.tensor(pool(mode, x, window, pad, stride)), *d.tensor(wide(dy)), *d.tensor(wide(x)))
        call("cudnnPoolingBackward", handle(), d.pooling(mode, window, pad, stride), ONE, *inputs, ZERO, *d.tensor(dx))
    return dx


def convolve(x: Array, w: Array, pad: int = 0, stride: int = 1, dilation: int = 1) -> Array:
    sizes = (output_size(size, window, pad, stride, dilation) for size, window in zip(x.shape[2:], w.shape[2:]))
    y = np.zeros((len(x), len(w), *sizes))
    with Descriptors() as d:
        inputs = (*d.tensor(wide(x)), *d.filter(wide(w)), d.convolution(pad, stride, dilation))
        call("cudnnConvolutionForward", handle(), ONE, *inputs, 0, *NO_WORKSPACE, ZERO, *d.tensor(y))
    return y


def convolve_backward_data(w: Array, dy: Array, shape: Sequence[int], pad: int, stride: int, dilation: int) -> Array:
    dx = np.zeros(shape)
    with Descriptors() as d:
        inputs = (*d.filter(wide(w)), *d.tensor(wide(dy)), d.convolution(pad, stride, dilation))
        call("cudnnConvolutionBackwardData", handle(), ONE, *inputs, 0, *NO_WORKSPACE, ZERO, *d.tensor(dx))
    return dx


def convolve_backward_filter(x: Array, dy: Array, shape: Sequence[int], pad: int, stride: int, dilation: int) -> Array:
    dw = np.zeros(shape)
    with Descriptors() as d:
        inputs = (*d.tensor(wide(x)), *d.tensor(wide(dy)), d.convolution(pad, stride, dilation))
        call("cudnnConvolutionBackwardFilter", handle(), ONE, *inputs, 0, *NO_WORKSPACE, ZERO, *d.filter(dw))
    return dw


def im2col(x: Array, R: int, S: int, pad: int, stride: int, dilation: int) -> Array:
    """Rows are (c, r, s) and columns (n, p, q). Each row is what a filter with a single 1 makes of x."""
    rows = x.shape[1] * R * S
    y = convolve(x, np.eye(rows).reshape(rows, -1, R, S), pad, stride, dilation)
    return y.swapaxes(0, 1).reshape(rows, -1)


def gemm(a: Array, b: Array) -> Array:
    """The matrix product, as the 1 x 1 convolution of b's rows with a's."""
    return convolve(b[None, :, None, :], a[:, :, None, None]).reshape(len(a), -1)


def batch_norm(x: Array, scale: Array, bias: Array, running: Sequence[Array], factor: float, eps: float) -> list[Array]:
    """y, the new running mean and variance, the batch's mean, and its inverse standard deviation."""
    y, running, saved = np.zeros(x.shape), [*map(wide, running)], [np.zeros(len(scale)), np.zeros(len(scale))]
    with Descriptors() as d:
        tensors = (ONE, ZERO, *d.tensor(wide(x)), *d.tensor(y), *d.tensor(wide(scale[None])), wide(bias))
        statistics = (factor, *running, eps, *saved)
        call("cudnnBatchNormalizationForwardTraining", handle(), BATCHNORM_SPATIAL, *tensors, *statistics)
    return [y, *running, *saved]


def batch_norm_backward(x: Array, dy: Array, scale: Array, mean: Array, inverse_std: Array) -> list[Array]:
    """dx, dscale and dbias."""
    dx, dscale, dbias = np.zeros(x.shape), np.zeros(len(scale)), np.zeros(len(scale))
    with Descriptors() as d:
        tensors = (*d.tensor(wide(x)), *d.tensor(wide(dy)), *d.tensor(dx), *d.tensor(wide(scale[None])), dscale, dbias)
        rest = (ONE, ZERO, ONE, ZERO, *tensors, 0.0, wide(mean), wide(inverse_std))
        call("cudnnBatchNormalizationBackward", handle(), BATCHNORM_SPATIAL, *rest)
    return [dx, dscale, dbias]


def size_from(function: str, *arguments: Any) -> ctypes.c_size_t:
    size = ctypes.c_size_t()
    call(function, *arguments, ctypes.byref(size))
    return size


def dropout(x: Array, rate: float, seed: int) -> list[Array]:
    """y, and a flag for each element that is kept, for the first mask that the seed gives."""
    y, state_bytes = np.zeros(x.shape), size_from("cudnnDropoutGetStatesSize", handle())
    states = np.zeros(state_bytes.value, np.uint8)
    with Descriptors() as d:
        settings = (handle(), ctypes.c_float(rate), states, state_bytes, ctypes.c_uint64(seed))
        how, inputs = d.make("Dropout", "cudnnSetDropoutDescriptor", *settings), d.tensor(wide(x))
        mask_bytes = size_from("cudnnDropoutGetReserveSpaceSize", inputs[0])
        mask = np.zeros(mask_bytes.value, np.uint8)
        call("cudnnDropoutForward", handle(), how, *inputs, *d.tensor(y), mask, mask_bytes)
    return [y, np.unpackbits(mask, count=x.size, bitorder="little")]


def lstm_parameters(network: ctypes.c_void_p, space: Array, matrices: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """Each gate's part of W, R, W's bias and R's bias, with its place in the weight space."""
    W, R, bias_W, bias_R = (np.split(matrix, 4) for matrix in matrices)
    for number, parts in enumerate(zip(W + R, bias_W + bias_R)):
        matrix, bias = ctypes.c_void_p(), ctypes.c_void_p()
        where = (0, ctypes.c_size_t(space.nbytes), space, number, None, ctypes.byref(matrix), None, ctypes.byref(bias))
        call("cudnnGetRNNWeightParams", handle(), network, *where)
        for part, address in zip(parts, (matrix, bias)):
            start = ((address.value or 0) - space.ctypes.data) // space.itemsize
            yield part, space[start : start + part.size]


def lstm(x: Array, matrices: Sequence[Array], h0: Array, c0: Array) -> list[Array]:
    """h at every step, and the last c. `matrices` are W, R and their two biases."""
    (steps, N, inputs), hidden = x.shape, h0.shape[1]
    y, c, lengths = np.zeros((steps, N, hidden)), np.zeros((N, hidden)), np.full(N, steps, np.int32)
    with Descriptors() as d:
        settings = (0, LSTM, DOUBLE_BIAS, 0, 0, DOUBLE, DOUBLE, 0, inputs, hidden, hidden, 1, None, 0)
        network = d.make("RNN", "cudnnSetRNNDescriptor_v8", *settings)
        x_desc, y_desc = (
            d.make("RNNData", "cudnnSetRNNDataDescriptor", DOUBLE, 0, steps, N, size, lengths, None)
            for size in (inputs, hidden)
        )
        sizes, strides = np.array([1, N, hidden], np.int32), np.array([N * hidden, hidden, 1], np.int32)
        state = d.make("Tensor", "cudnnSetTensorNdDescriptor", DOUBLE, 3, sizes, strides)

        space_bytes, work_bytes = size_from("cudnnGetRNNWeightSpaceSize", handle(), network), ctypes.c_size_t()
        call("cudnnGetRNNTempSpaceSizes", handle(), network, 0, x_desc, ctypes.byref(work_bytes), None)
        space = np.zeros(space_bytes.value // 8 + 1)
        for part, place in lstm_parameters(network, space, matrices):
            place[:] = part.ravel()
        tensors = (x_desc, wide(x), y_desc, y, state, wide(h0), None, state, wide(c0), c)
        spaces = (space_bytes, space, work_bytes, np.zeros(work_bytes.value // 8 + 1), ctypes.c_size_t(0), None)
        call("cudnnRNNForward", handle(), network, 0, lengths, *tensors, *spaces)
    return [y, c]
