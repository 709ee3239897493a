"""One execution of a graph: its seeded inputs, its fenced buffers and the verdict on its outputs."""

import ctypes as C
import math
import zlib
from typing import Any

import numpy as np
from buffers import FENCE, STORAGE, decode, encode
from graph_client import Case, Client, Plan
from graph_reference import Array, Graph, Tensor, moments, pooled

TYPES = {"FLOAT": "float", "DOUBLE": "double", "HALF": "half", "BFLOAT16": "bf16", "INT8": "int8", "INT32": "int32"}
# An element may be off by this share of (its own size + the result's root mean square).
TOLERANCE = {"DOUBLE": 1e-9, "FLOAT": 1e-4, "HALF": 6e-3, "BFLOAT16": 4e-2}
ROUGH_NOTES = {
    "TENSOR_CORE",
    "DOWN_CONVERT_INPUTS",
    "FFT",
    "WINOGRAD",
}  # These allow a float convolution half's tolerance.
POSITIVE_PORTS = {
    ("LOG", "X"),
    ("SQRT", "X"),
    ("RSQRT", "X"),
    ("RECIPROCAL", "X"),
    ("POW", "X"),
    ("DIV", "B"),
    ("MOD", "B"),
    ("NORM_FORWARD", "INPUT_RUNNING_VAR"),
}
ROWS_PER_DRAW = 4  # cuDNN's dropout masks repeat each row this often, which widens the scatter of the share kept.
Values = dict[int, Array]  # By uid.


def stored(values: Array, type: str) -> Array:
    return values.astype(np.int64) if type == "INT64" else encode(values, TYPES[type])


def rounded(values: Array, type: str) -> Array:
    return decode(stored(values, type), TYPES.get(type, ""))


class Fenced:
    """A tensor at any strides, aligned as its descriptor promises and no better. Fences and gaps hold 0xFF."""

    def __init__(self, memory: Any, tensor: Tensor, values: Array | None) -> None:
        self.memory, self.tensor = memory, tensor
        self.storage = np.dtype(np.int64 if tensor.type == "INT64" else STORAGE[TYPES[tensor.type]])
        start = FENCE + max(tensor.alignment, self.storage.itemsize) % 256
        self.cells = start // self.storage.itemsize + tensor.offsets()
        self.image = np.full((int(self.cells.max()) + 1) * self.storage.itemsize + FENCE, 0xFF, np.uint8)
        if values is not None:
            self.image.view(self.storage)[self.cells] = stored(values, tensor.type)
        self.allocation = memory.upload(self.image)
        self.address = self.allocation[0] + start

    def read(self, written: bool) -> Array:
        now = self.memory.download(self.allocation)
        values = now.view(self.storage)[self.cells]
        if written:
            now.view(self.storage)[self.cells] = self.image.view(self.storage)[self.cells]
        assert np.array_equal(now, self.image), (
            f"{'wrote outside' if written else 'changed input'} tensor {self.tensor.uid}"
        )
        return decode(values, TYPES.get(self.tensor.type, ""))


def is_attention(graph: Graph) -> bool:
    return bool(graph.named("SDPA_FWD")) or (len(graph.named("MATMUL")) > 1 and bool(graph.named("EXP")))


def length_limit(graph: Graph, tensor: Tensor) -> int | None:
    """If the tensor holds sequence lengths, the longest allowed."""
    for node, port in graph.readers(tensor):
        for name, operand, axis in (
            ("GEMM_M_OVERRIDE", "A", -2),
            ("GEMM_N_OVERRIDE", "B", -1),
            ("GEMM_K_OVERRIDE", "A", -1),
            ("SEQ_LEN_Q", "Q", -2),
            ("SEQ_LEN_KV", "K", -2),
        ):
            if port == name:
                return node.inputs[operand].shape[axis]
    return None


def draw(graph: Graph, tensor: Tensor, random: np.random.RandomState) -> Array:
    """Weights are scaled so that a product is about as large as the bias added to it."""
    normal = random.standard_normal(tensor.shape)
    uses = {(node.name, port) for node, port in graph.readers(tensor)}
    if limit := length_limit(graph, tensor):
        return np.maximum(1, limit - 3 * np.arange(normal.size) - random.randint(3, size=normal.size)).reshape(
            tensor.shape
        )
    if tensor.type.startswith("INT"):
        return np.rint(normal * 3)
    if uses & POSITIVE_PORTS:
        return 0.5 + np.abs(normal)
    if ("CONVOLUTION_FORWARD", "W") in uses:
        return normal / math.sqrt(math.prod(tensor.shape[1:]))
    if ("MATMUL", "B") in uses and not is_attention(graph):
        return normal / math.sqrt(tensor.shape[-2])
    if any(name.startswith(("CMP_", "LOGICAL_")) for name, _ in uses):
        return np.rint(normal)
    return np.clip(normal, -1.3, 1.3) if ("TAN", "X") in uses else normal


def score_bias(graph: Graph) -> Tensor | None:
    added = (node.inputs["B"] for node in graph.named("ADD") if is_attention(graph))
    return next((tensor for tensor in added if tensor in graph.inputs and tensor.shape[-1] > 1), None)


def seeded_inputs(graph: Graph, case: Case, turn: int) -> Values:
    """The inputs, and what an output holds beforehand unless that is NaN."""
    random = np.random.RandomState(zlib.crc32(f"{case['name']} {turn}".encode()))
    blended = [node.output for node in graph.nodes if node.option("BETA")]
    values = {tensor.uid: rounded(draw(graph, tensor, random), tensor.type) for tensor in graph.inputs + blended}
    for uid, text in case["scalars"].items():
        tensor = graph.tensors[int(uid)]
        values[tensor.uid] = np.full(tensor.shape, float(text))
    for node in graph.named("RNG"):
        values |= {
            tensor.uid: np.full(tensor.shape, 4.0 * turn + (1234 if port == "SEED" else 0))
            for port, tensor in node.inputs.items()
        }
    for node in graph.named("ADD"):
        if node.option("ALPHA2") == 0 and turn == 0:
            values[node.inputs["B"].uid][...] = np.nan
    if (bias := score_bias(graph)) and "mask=bool" in case["name"]:
        hidden = random.random_sample(bias.shape) < 0.3
        hidden[..., 0] = False
        if turn == 1 and bias.shape[-2] > 3 and bias.strides[-2]:
            hidden[..., 3, :] = True
        values[bias.uid] = np.where(hidden, -np.inf, 0)
    for tensor in graph.inputs:  # A stride of 0 repeats values.
        values[tensor.uid] = tensor.seen_as(tensor, values[tensor.uid])
    return values


def supply_saved_results(graph: Graph, values: Values) -> None:
    """Gives a backward graph the statistics or maxima that its forward pass would have saved."""
    for node in graph.named("NORM_BACKWARD"):
        mean, variance = moments(node, values[node.inputs["X"].uid])
        saved = {"MEAN": mean, "INV_VARIANCE": (variance + 1e-5) ** -0.5}
        values |= {t.uid: rounded(saved[port], t.type) for port, t in node.inputs.items() if port in saved}
    for node in graph.named("RESAMPLE_BWD"):
        if y := node.inputs.get("Y"):
            values[y.uid] = pooled(node, values[node.inputs["X"].uid], y.shape[2:], -np.inf).max(0)
    for node in graph.named("SUB") if is_attention(graph) else []:
        stats = node.inputs["B"]
        if stats in graph.inputs and stats.type == "FLOAT" and not stats.by_value:
            values[stats.uid] = np.zeros(stats.shape)
            total = graph.evaluate(values)[graph.named("EXP")[0].output.uid].sum(-1, keepdims=True)
            values[stats.uid] = rounded(np.log(total), stats.type)


def execute(client: Client, plan: Plan, memory: Any, graph: Graph, values: Values) -> Values:
    """Returns what the outputs hold. Raises AssertionError if anything else has changed."""
    shared = {int(uid): output for uid, output in client.case["aliases"].items()}
    priors = values | {output: values[uid] for uid, output in shared.items()}
    scalars = {t.uid: stored(values[t.uid], t.type) for t in graph.inputs if t.by_value}
    tensors = [t for t in graph.inputs + graph.outputs if t.uid not in scalars and t.uid not in shared]
    if plan.workspace:
        tensors.append(Tensor(-1, "INT8", (plan.workspace,), (1,), 256, False, False))
    buffers = {tensor.uid: Fenced(memory, tensor, priors.get(tensor.uid)) for tensor in tensors}
    try:
        addresses = {uid: buffer.address for uid, buffer in buffers.items()}
        addresses |= {uid: array.ctypes.data for uid, array in scalars.items()} | {
            uid: addresses[to] for uid, to in shared.items()
        }
        workspace = addresses.pop(-1, None)
        client.execute(plan, {uid: addresses[uid] for uid in client.case["uids"] if uid in addresses}, workspace)
        for array in scalars.values():
            C.memset(array.ctypes.data, 0xFF, array.nbytes)  # They were the caller's only during the call.
        results = {uid: buffer.read(uid == -1 or uid in graph.writer) for uid, buffer in buffers.items()}
        return {tensor.uid: results[tensor.uid] for tensor in graph.outputs}
    finally:
        for buffer in buffers.values():
            memory.free(buffer.allocation)


def dropout_mask(client: Client, plan: Plan, memory: Any, graph: Graph, turn: int) -> Array:
    """Learns which probabilities a forward attention plan keeps: with equal scores and one-hot values, O shows them."""
    (rng,), (first, last) = graph.named("RNG"), graph.named("MATMUL")
    values, v = seeded_inputs(graph, client.case, turn), last.inputs["B"]
    for tensor in filter(None, (first.inputs["A"], score_bias(graph))):
        values[tensor.uid] = np.zeros(tensor.shape)
    values |= {t.uid: np.full(t.shape, limit) for t in graph.inputs if (limit := length_limit(graph, t))}
    (keys, width), seen = v.shape[-2:], []
    for start in range(0, keys, width):
        values[v.uid] = np.broadcast_to(np.eye(keys, width, -start), v.shape)
        seen.append(execute(client, plan, memory, graph, values)[last.output.uid] > 0)
    kept = np.concatenate(seen, -1)[..., :keys]
    visible = graph.evaluate(values | {rng.output.uid: np.ones(kept.shape)})[last.inputs["A"].uid] > 0
    chance, share = rng.option("BERNOULLI_DIST_PROBABILITY"), kept[visible].mean()
    scatter = math.sqrt(chance * (1 - chance) * ROWS_PER_DRAW / visible.sum())
    assert abs(share - chance) < 4.5 * scatter, f"dropout keeps {share:.3f}, not {chance:.3f}"
    assert not np.array_equal(kept[0, 0], kept[-1, -1]) or kept.shape[:2] == (1, 1), (
        "two heads have the same dropout mask"
    )
    return kept.astype(float)


def tolerance(graph: Graph, tensor: Tensor, notes: list[str]) -> float:
    """Set by the narrowest type that is stored on the way to the tensor, and by what the engine admits to."""
    types = {tensor.type}
    for node in graph.upstream(tensor):
        types |= {node.option("COMP_TYPE")} | ({node.output.type} if len(node.outputs) == 1 else set())
        may_use_tf32 = node.kind == "MATMUL" or (node.kind.startswith("CONVOLUTION") and ROUGH_NOTES & set(notes))
        if may_use_tf32 and any(operand.type == "FLOAT" for operand in node.inputs.values()):
            types.add("HALF")
    return max(TOLERANCE.get(type, 0) for type in types)


def difference(graph: Graph, got: Values, want: Values, notes: list[str]) -> str | None:
    for tensor in graph.outputs:
        if is_attention(graph) and len(graph.named("MATMUL")) > 2 and graph.readers(tensor):
            continue  # The backward pass's two scratch tensors: their contents are the engine's affair.
        actual, expected = got[tensor.uid], want[tensor.uid]
        if tensor.type.startswith("INT"):
            expected = rounded(expected, tensor.type)
        finite = np.isfinite(expected)
        typical = np.sqrt(np.mean(np.square(expected[finite]))) if finite.any() else 0
        close = np.abs(actual - expected) <= tolerance(graph, tensor, notes) * (np.abs(expected) + typical)
        right = np.where(finite, close, actual == expected)
        if not right.all():
            at = tuple(map(int, np.unravel_index(np.argmin(right), right.shape)))
            return (
                f"tensor {tensor.uid} from {graph.writer[tensor.uid].name}: {(~right).sum()} of {right.size} differ; "
                f"{at} is {actual[at]:.7g}, expected {expected[at]:.7g}"
            )
    return None
