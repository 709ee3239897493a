"""A recorded graph's tensors and nodes, and what it computes: node by node, in NumPy's float64."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Array = np.ndarray
Arrays = dict[str, Array]  # By port.


@dataclasses.dataclass(frozen=True)
class Tensor:
    uid: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    alignment: int
    virtual: bool
    by_value: bool

    def offsets(self) -> Array:
        return np.tensordot(self.strides, np.indices(self.shape), 1)

    def seen_as(self, view: "Tensor", values: Array) -> Array:
        """Stores the values under this tensor's strides and reads them back under the view's."""
        memory = np.full(self.offsets().max() + 1, np.nan)
        memory[self.offsets()] = values
        return memory[view.offsets()]


@dataclasses.dataclass
class Node:
    """Ports and options are attribute names less the prefix that they share. Options include the nested descriptor's."""

    kind: str
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    options: dict[str, list[Any]]

    def option(self, name: str, default: Any = None) -> Any:
        return self.options.get(name, [default])[0]

    @property
    def name(self) -> str:
        return self.option("MODE") if self.kind == "POINTWISE" else self.kind

    @property
    def output(self) -> Tensor:
        return next(iter(self.outputs.values()))


# Convolution and pooling


def windows(
    node: Node, padded: Array, window: tuple[int, ...], places: tuple[int, ...]
) -> Iterator[tuple[tuple, Array]]:
    """Yields each cell of the window, with a view of what it covers at every place."""
    strides = node.options.get("FILTER_STRIDES") or node.options["STRIDES"]
    dilations = node.options.get("DILATIONS", [1] * len(window))
    for cell in np.ndindex(*window):
        reach = tuple(slice(r * d, r * d + (p - 1) * s + 1, s) for r, d, p, s in zip(cell, dilations, places, strides))
        flipped = tuple(size - 1 - r for r, size in zip(cell, window))
        yield (
            flipped if node.option("CONV_MODE") == "CONVOLUTION" else cell,
            padded[(slice(None),) * (padded.ndim - len(reach)) + reach],
        )


def pad(node: Node, x: Array, value: float = 0) -> Array:
    widths = list(zip(node.options["PRE_PADDINGS"], node.options["POST_PADDINGS"]))
    return np.pad(x, [(0, 0)] * (x.ndim - len(widths)) + widths, constant_values=value)


def crop(node: Node, padded: Array, shape: tuple[int, ...]) -> Array:
    inside = tuple(slice(pre, pre + size) for pre, size in zip(node.options["PRE_PADDINGS"], shape[2:]))
    return padded[(slice(None),) * (padded.ndim - len(inside)) + inside]


def convolution(node: Node, given: Arrays) -> Arrays:
    """One loop serves all three passes: the output is whichever of x, w and y is not given."""
    (port,) = node.outputs
    arrays = {name.removeprefix("D"): array for name, array in (given | {port: np.zeros(node.output.shape)}).items()}
    x, w, y = arrays["X"], arrays["W"], arrays["Y"]
    groups = x.shape[1] // w.shape[1]
    padded = pad(node, x).reshape(len(x), groups, w.shape[1], *pad(node, x).shape[2:])
    filters, images = w.reshape(groups, -1, *w.shape[1:]), y.reshape(len(y), groups, -1, *y.shape[2:])
    space = "pqr"[: x.ndim - 2]
    for cell, covered in windows(node, padded, w.shape[2:], y.shape[2:]):
        taps = filters[(..., *cell)]
        if port == "Y":
            images += np.einsum(f"ngc{space},gkc->ngk{space}", covered, taps)
        elif port == "DX":
            covered += np.einsum(f"ngk{space},gkc->ngc{space}", images, taps)
        else:
            taps += np.einsum(f"ngk{space},ngc{space}->gkc", images, covered)
    result = {"Y": y, "DX": crop(node, padded, x.shape).reshape(x.shape), "DW": w}[port]
    blended = node.option("BETA", 0) * given["PRIOR"] if node.option("BETA", 0) else 0
    return {port: node.option("ALPHA", 1) * result + blended}


def pooled(node: Node, x: Array, places: tuple[int, ...], padding: float) -> Array:
    return np.stack(
        [covered for _, covered in windows(node, pad(node, x, padding), tuple(node.options["WINDOW_DIMS"]), places)]
    )


def divisor(node: Node, shape: tuple[int, ...], places: tuple[int, ...]) -> Array:
    return pooled(node, np.ones(shape), places, node.option("MODE") != "AVGPOOL_EXCLUDE_PADDING").sum(0)


def resample(node: Node, given: Arrays) -> Arrays:
    x, places = given["X"], node.output.shape[2:]
    if node.option("MODE") == "MAXPOOL":
        return {"Y": pooled(node, x, places, 0 if node.option("PADDING_MODE") == "ZERO_PAD" else -np.inf).max(0)}
    return {"Y": pooled(node, x, places, 0).sum(0) / divisor(node, x.shape, places)}


def resample_backward(node: Node, given: Arrays) -> Arrays:
    dy, shape, window = given["DY"], node.output.shape, tuple(node.options["WINDOW_DIMS"])
    if node.option("MODE") == "MAXPOOL":
        winner = pooled(node, given["X"], dy.shape[2:], -np.inf).argmax(0)
        shares = [dy * (winner == cell) for cell in range(math.prod(window))]
    else:
        shares = [dy / divisor(node, shape, dy.shape[2:])] * math.prod(window)
    padded = pad(node, np.zeros(shape))
    for share, (_, covered) in zip(shares, windows(node, padded, window, dy.shape[2:])):
        covered += share
    return {"DX": crop(node, padded, shape)}


# Element by element

erf = np.vectorize(math.erf, otypes=[float])
# SUB and DIV depart from IEEE so that attention gives what cuDNN's does for a row with every key masked: O is 0 and the
# statistic is -inf. No other case subtracts -inf from -inf or divides 0 by 0.
BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "SUB": lambda x, b: np.where(x == -np.inf, x, x - b),
    "DIV": lambda x, b: np.where(x == 0, x, x / b),
    "ADD": np.add,
    "MUL": np.multiply,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "MOD": np.fmod,
    "POW": np.power,
    "ATAN2": np.arctan2,
    "ADD_SQUARE": lambda x, b: x + b * b,
    "CMP_EQ": np.equal,
    "CMP_NEQ": np.not_equal,
    "CMP_GT": np.greater,
    "CMP_GE": np.greater_equal,
    "CMP_LT": np.less,
    "CMP_LE": np.less_equal,
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
}
UNARY: dict[str, Callable[[Array], Array]] = {
    "ABS": np.abs,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "COS": np.cos,
    "SIN": np.sin,
    "TAN": np.tan,
    "EXP": np.exp,
    "LOG": np.log,
    "NEG": np.negative,
    "SQRT": np.sqrt,
    "RSQRT": lambda x: x**-0.5,
    "RECIPROCAL": np.reciprocal,
    "ERF": erf,
    "IDENTITY": np.positive,
    "LOGICAL_NOT": np.logical_not,
}


def activation(node: Node, x: Array) -> tuple[Array, Array]:
    """Returns the value and the slope."""
    name = node.name.rsplit("_", 1)[0]
    if name == "RELU":
        low, high = node.option("RELU_LOWER_CLIP", 0), node.option("RELU_UPPER_CLIP", np.inf)
        leak = node.option("RELU_LOWER_CLIP_SLOPE", 0)
        return np.where(x > low, np.minimum(x, high), low + leak * (x - low)), np.where(x > low, x < high, leak)
    if name == "ELU":
        alpha = node.option("ELU_ALPHA", 1)
        return np.where(x > 0, x, alpha * np.expm1(x)), np.where(x > 0, 1, alpha * np.exp(x))
    if name == "TANH":
        return np.tanh(x), 1 - np.tanh(x) ** 2
    if name == "GELU":
        below = (1 + erf(x / math.sqrt(2))) / 2
        return x * below, below + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    if name == "GELU_APPROX_TANH":
        gain, cubic = math.sqrt(2 / math.pi), 0.044715
        t = np.tanh(gain * (x + cubic * x**3))
        return x * (1 + t) / 2, (1 + t + x * (1 - t * t) * gain * (1 + 3 * cubic * x * x)) / 2
    beta = node.option(f"{name}_BETA", 1)
    s = 1 / (1 + np.exp(-beta * x))
    return {
        "SIGMOID": (s, s * (1 - s)),
        "SOFTPLUS": (np.logaddexp(0, beta * x) / beta, s),
        "SWISH": (x * s, s + beta * x * s * (1 - s)),
    }[name]


def scaled(alpha: float, x: Array) -> Array:
    """A factor of 0 leaves the tensor unread."""
    return alpha * x if alpha else np.zeros(x.shape)


def pointwise(node: Node, given: Arrays) -> Arrays:
    x = scaled(node.option("ALPHA1", 1), given["X"])
    if node.name in BINARY:
        y = BINARY[node.name](x, scaled(node.option("ALPHA2", 1), given["B"]))
    elif node.name in UNARY:
        y = UNARY[node.name](x)
    elif node.name == "GEN_INDEX":
        y = np.indices(x.shape)[node.option("AXIS")]
    elif node.name == "BINARY_SELECT":
        y = np.where(given["T"] != 0, x, given["B"])
    elif node.name.endswith("_BWD"):
        y = given["DY"] * activation(node, x)[1]
    else:
        y = activation(node, x)[0]
    return {port: np.broadcast_to(y, node.output.shape).astype(float) for port in node.outputs}


# Products, reductions and attention


def within(lengths: Array | None, shape: tuple[int, ...], axis: int) -> Array:
    """Marks the cells whose index along the axis is below their batch entry's length."""
    return np.indices(shape)[axis] < (np.inf if lengths is None else lengths)


def shared_heads(x: Array, batch: tuple[int, ...]) -> Array:
    """Repeats each entry of a batch axis in turn until it has the size asked for."""
    for axis, size in enumerate(batch):
        x = np.repeat(x, size // x.shape[axis], axis)
    return x


def matmul(node: Node, given: Arrays) -> Arrays:
    shape = node.output.shape
    a, b = (shared_heads(given[port], shape[:-2]) for port in "AB")
    m, n, k = (given.get(f"GEMM_{size}_OVERRIDE") for size in "MNK")
    c = np.where(within(k, a.shape, -1), a, 0) @ np.where(within(k, b.shape, -2), b, 0)
    return {"C": np.where(within(m, shape, -2) & within(n, shape, -1), c, node.option("PADDING_VALUE", 0))}


REDUCTIONS: dict[str, Callable[..., Array]] = {
    "ADD": np.sum,
    "MIN": np.min,
    "MAX": np.max,
    "AMAX": lambda x, axes: np.abs(x).max(axes),
}


def reduction(node: Node, given: Arrays) -> Arrays:
    """An axis may shrink to any divisor of its size: neighbours are reduced together."""
    x = given["X"]
    split = [part for size, kept in zip(x.shape, node.output.shape) for part in (kept, size // kept)]
    return {"Y": REDUCTIONS[node.option("OPERATOR")](x.reshape(split), tuple(range(1, len(split), 2)))}


def reshape(node: Node, given: Arrays) -> Arrays:
    """The same memory under other sizes and strides, so it can transpose."""
    return {"Y": node.inputs["X"].seen_as(node.output, given["X"])}


def attention(node: Node, given: Arrays) -> Arrays:
    q = given["Q"]
    k, v = (shared_heads(given[port], q.shape[:2]) for port in "KV")
    scores = q @ k.swapaxes(-1, -2) * given.get("SCALE", 1)
    scores = np.where(within(given.get("SEQ_LEN_KV"), scores.shape, -1), scores, -np.inf)
    stats = np.logaddexp.reduce(scores, -1, keepdims=True)
    rows = within(given.get("SEQ_LEN_Q"), stats.shape, -2)
    return {"O": np.where(rows, np.exp(scores - stats) @ v, 0), "STATS": np.where(rows, stats, -np.inf)}


# Normalisation


def normalised_axes(node: Node) -> tuple[int, ...]:
    rank, mode = len(node.inputs["X"].shape), node.option("MODE")
    if mode in ("LAYER_NORM", "RMS_NORM"):
        return tuple(axis for axis, size in enumerate(node.inputs["SCALE"].shape) if size > 1)
    return (*([0] if mode == "BATCH_NORM" else []), *range(2, rank))


def moments(node: Node, x: Array) -> tuple[Array, Array]:
    axes = normalised_axes(node)
    mean = x.mean(axes, keepdims=True) * (node.option("MODE") != "RMS_NORM")
    return mean, np.square(x - mean).mean(axes, keepdims=True)


def norm(node: Node, given: Arrays) -> Arrays:
    x = given["X"]
    mean, variance = moments(node, x)
    inverse = (variance + given["EPSILON"]) ** -0.5
    results = {"Y": (x - mean) * inverse * given["SCALE"] + given.get("BIAS", 0), "MEAN": mean, "INV_VARIANCE": inverse}
    if "EXP_AVG_FACTOR" in given:
        share, count = given["EXP_AVG_FACTOR"], x.size // mean.size
        for name, new in (("MEAN", mean), ("VAR", variance * count / (count - 1))):
            results[f"OUTPUT_RUNNING_{name}"] = (1 - share) * given[f"INPUT_RUNNING_{name}"] + share * new
    return results


def norm_backward(node: Node, given: Arrays) -> Arrays:
    axes, dy, inverse = normalised_axes(node), given["DY"], given["INV_VARIANCE"]
    unit, g = (given["X"] - given.get("MEAN", 0)) * inverse, dy * given["SCALE"]
    drift = g.mean(axes, keepdims=True) * (node.option("MODE") != "RMS_NORM")
    shared = tuple(axis for axis, size in enumerate(given["SCALE"].shape) if size == 1)
    return {
        "DX": inverse * (g - drift - unit * (g * unit).mean(axes, keepdims=True)),
        "DSCALE": (dy * unit).sum(shared, keepdims=True),
        "DBIAS": dy.sum(shared, keepdims=True),
    }


def statistics(node: Node, given: Arrays) -> Arrays:
    axes = (0, *range(2, given["X"].ndim))
    return {"SUM": given["X"].sum(axes, keepdims=True), "SQSUM": np.square(given["X"]).sum(axes, keepdims=True)}


# Kind: (what its attributes' names start with after OPERATION_, the ports that it may write, its function).
OPERATIONS: dict[str, tuple[str, str, Callable[[Node, Arrays], Arrays]]] = {
    "CONVOLUTION_FORWARD": ("CONVOLUTION_FORWARD", "Y", convolution),
    "CONVOLUTION_BACKWARD_DATA": ("CONVOLUTION_BWD_DATA", "DX", convolution),
    "CONVOLUTION_BACKWARD_FILTER": ("CONVOLUTION_BWD_FILTER", "DW", convolution),
    "RESAMPLE_FWD": ("RESAMPLE_FWD", "Y", resample),
    "RESAMPLE_BWD": ("RESAMPLE_BWD", "DX", resample_backward),
    "POINTWISE": ("POINTWISE", "Y DX", pointwise),
    "MATMUL": ("MATMUL", "C", matmul),
    "REDUCTION": ("REDUCTION", "Y", reduction),
    "RESHAPE": ("RESHAPE", "Y", reshape),
    "RNG": ("RNG", "Y", lambda node, given: {"Y": given["PRIOR"]}),  # The caller supplies the draw.
    "SDPA_FWD": ("SDPA_FWD", "O STATS", attention),
    "NORM_FORWARD": ("NORM_FWD", "Y MEAN INV_VARIANCE OUTPUT_RUNNING_MEAN OUTPUT_RUNNING_VAR", norm),
    "NORM_BACKWARD": ("NORM_BWD", "DX DSCALE DBIAS", norm_backward),
    "GEN_STATS": ("GENSTATS", "SUM SQSUM", statistics),
}


class Graph:
    """Made from a case's descriptors, of which the last is the operation graph. Nodes follow those that feed them."""

    def __init__(self, descriptors: list[dict[str, Any]]) -> None:
        self.descriptors = descriptors
        waiting = [self._node(index) for index in self._settings(-1)["OPERATIONGRAPH_OPS"]]
        self.writer = {tensor.uid: node for node in waiting for tensor in node.outputs.values()}
        self.nodes: list[Node] = []
        while waiting:
            unwritten = {tensor.uid for node in waiting for tensor in node.outputs.values()}
            ready = next(
                i for i, node in enumerate(waiting) if all(t.uid not in unwritten for t in node.inputs.values())
            )
            self.nodes.append(waiting.pop(ready))
        self.tensors = {t.uid: t for node in self.nodes for t in (node.inputs | node.outputs).values()}
        self.inputs = [t for t in self.tensors.values() if t.uid not in self.writer]
        self.outputs = [t for t in self.tensors.values() if t.uid in self.writer and not t.virtual]

    def _settings(self, index: int) -> dict[str, list[Any]]:
        return {
            name: [top // bottom for top, bottom in values] if type == "FRACTION" else values
            for name, type, values in self.descriptors[index]["set"]
        }

    def _tensor(self, index: int) -> Tensor:
        of = {name.removeprefix("TENSOR_"): values for name, values in self._settings(index).items()}
        return Tensor(
            of["UNIQUE_ID"][0],
            of["DATA_TYPE"][0],
            tuple(of["DIMENSIONS"]),
            tuple(of["STRIDES"]),
            of["BYTE_ALIGNMENT"][0],
            any(of.get("IS_VIRTUAL", [])),
            any(of.get("IS_BY_VALUE", [])),
        )

    def _node(self, index: int) -> Node:
        node = Node(self.descriptors[index]["kind"].removeprefix("OPERATION_"), {}, {}, {})
        prefix, written, _ = OPERATIONS[node.kind]
        for attribute, type, values in self.descriptors[index]["set"]:
            name = attribute.removeprefix(f"OPERATION_{prefix}_")
            if type != "BACKEND_DESCRIPTOR" or not values:
                node.options[name] = values
            elif self.descriptors[values[0]]["kind"] == "TENSOR":
                port = name.removesuffix("DESC").removesuffix("_")
                (node.outputs if port in written.split() else node.inputs)[port] = self._tensor(values[0])
            else:
                node.options |= {key.split("_", 1)[1]: value for key, value in self._settings(values[0]).items()}
        return node

    def readers(self, tensor: Tensor) -> list[tuple[Node, str]]:
        return [(node, port) for node in self.nodes for port, read in node.inputs.items() if read.uid == tensor.uid]

    def named(self, name: str) -> list[Node]:
        return [node for node in self.nodes if node.name == name]

    def upstream(self, tensor: Tensor) -> list[Node]:
        """The nodes that the tensor depends on."""
        wanted, found = {tensor.uid}, []
        for node in reversed(self.nodes):
            if any(output.uid in wanted for output in node.outputs.values()):
                wanted |= {read.uid for read in node.inputs.values()}
                found.append(node)
        return found

    def evaluate(self, given: dict[int, Array]) -> dict[int, Array]:
        """Returns every tensor's values by uid. `given` has the inputs, and what an output holds beforehand."""
        values = dict(given)
        for node in self.nodes:
            arrays = {port: values[tensor.uid] for port, tensor in node.inputs.items()}
            if node.output.uid in given:
                arrays["PRIOR"] = given[node.output.uid]
            results = OPERATIONS[node.kind][2](node, arrays)
            values |= {tensor.uid: results[port].reshape(tensor.shape) for port, tensor in node.outputs.items()}
        return values
