"""How lab 25 is judged."""

import math
from collections.abc import Callable

import numpy as np
from checker import Array, Call, Input, Outcome, Output, Random, Task, Workspace, normal, rounding, tier0, transformer
from checker.calls import require
from checker.gpt2 import flat
from checker.measures import PARALLEL, Measure
from checker.signs import any_of, faults, gives
from checker.transformer import EPSILON, WIDTH, Heads, Rows

NULL = np.uint64(0)


def for_one_row(outcome: Outcome) -> int:
    is_one_row = outcome.call.outputs[0].sizes.get("m") == 1
    return sum(launch.longest_thread for launch in outcome.launches) if is_one_row else 0


MEASURES = {
    "one_row_thread": Measure(
        "the loads and stores that one thread makes in turn, in a product of one row",
        for_one_row,
        place=lambda o: max(o.launches, key=lambda launch: launch.longest_thread).longest_thread_is_at,
    )
}


def gelu(z: Array) -> Array:
    return 0.5 * z * (1 + tier0.activation("tanh", math.sqrt(2 / math.pi) * (z + 0.044715 * z**3)))


def exact_gelu(z: Array) -> Array:
    return np.asarray(0.5 * z * (1 + np.vectorize(math.erf)(z / math.sqrt(2))))


def matmul(random: Random, M: int, N: int, K: int, epilogue: str = "none") -> Call:
    x, w = normal(random, M, K), normal(random, K, N)
    has_bias, has_gelu, has_residual = (step in epilogue for step in ("bias", "gelu", "residual"))
    bias, residual = normal(random, N), normal(random, M, N)
    added = [Input("bias", bias) if has_bias else NULL, has_gelu, Input("residual", residual) if has_residual else NULL]

    def with_order(*order: str, curve: Callable[[Array], Array] = gelu) -> list[Array]:
        steps = {"bias": lambda z: z + bias, "gelu": curve, "residual": lambda z: z + residual}
        z = tier0.gemm(x, w)
        for step in order:
            z = steps[step](z) if step in epilogue else z
        return [z]

    def large_sums_are_nan(outcome: Outcome) -> bool:
        if outcome.fault or not has_gelu:
            return False
        (got,), (z,) = outcome.results(), with_order("bias")
        return bool(np.isnan(got).any() and (np.abs(z[np.isnan(got)]) > 5).all())

    return Call(
        [M, N, K, Input("x", x), Input("w", w), *added, Output("y", {"m": M, "n": N}, rounding(K))],
        lambda: with_order("bias", "gelu", "residual"),
        {
            "null pointer used": faults("out_of_bounds", "a null pointer"),
            "epilogue out of order": any_of(
                gives(lambda: with_order("gelu", "bias", "residual")),
                gives(lambda: with_order("bias", "residual", "gelu")),
            ),
            "the other GELU": gives(lambda: with_order("bias", "gelu", "residual", curve=exact_gelu)),
            "tanh overflows": large_sums_are_nan,
        },
        M * N * K,
    )


def layer_norm(random: Random, rows: int, columns: int, offset: int = 0) -> Call:
    data = Rows(random, rows, columns, offset)
    arguments = [rows, columns, EPSILON, *data.inputs, data.y]
    return Call(arguments, lambda: data.normalised()[:1], {"cancellation in the variance": data.cancels})


def attention(random: Random, heads: int, queries: int, keys: int, **scores: int) -> Call:
    data, mistake = Heads(random, heads, queries, keys, True, **scores), "mask at the top left"
    return Call([heads, queries, keys, *data.inputs, data.y], data.attended, {mistake: data.signs()[mistake]})


def seeded_weights(random: Random, layers: int, heads: int, hidden: int, vocabulary: int) -> dict[str, Array]:
    """Under Hugging Face's names."""
    channels = heads * WIDTH
    weights = {"wte.weight": normal(random, vocabulary, channels) / math.sqrt(channels)}
    matrices = {"attn.c_attn": (channels, 3 * channels), "attn.c_proj": (channels, channels)}
    matrices |= {"mlp.c_fc": (channels, hidden), "mlp.c_proj": (hidden, channels)}
    for name, (K, N) in ((f"h.{layer}.{name}", shape) for layer in range(layers) for name, shape in matrices.items()):
        weights |= {f"{name}.weight": normal(random, K, N) / math.sqrt(K), f"{name}.bias": normal(random, N) / 4}
    for name in ("ln_f", *(f"h.{layer}.ln_{which}" for layer in range(layers) for which in (1, 2))):
        weights |= {f"{name}.weight": 1 + normal(random, channels) / 4, f"{name}.bias": normal(random, channels) / 4}
    return weights


def logits_of(weights: dict[str, Array], x: Array, layers: int) -> Array:
    """After each token. Tier 0 reads them all at once, and so needs no cache."""

    def norm(name: str, x: Array) -> Array:
        return transformer.layer_norm(x, weights[f"{name}.weight"], weights[f"{name}.bias"], EPSILON)[0]

    def linear(name: str, x: Array) -> Array:
        return np.asarray(tier0.gemm(x, weights[f"{name}.weight"]) + weights[f"{name}.bias"])

    for h in (f"h.{layer}" for layer in range(layers)):
        q, k, v = linear(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x)).reshape(len(x), 3, -1, WIDTH).swapaxes(0, 1)
        x = x + linear(f"{h}.attn.c_proj", transformer.attention(q, k, v, True).reshape(x.shape))
        x = x + linear(f"{h}.mlp.c_proj", gelu(linear(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))))
    return tier0.gemm(norm("ln_f", x), weights["wte.weight"].T)


def gpt2(random: Random, layers: int, heads: int, hidden: int, vocabulary: int, tokens: int) -> Call:
    require(tokens >= 2, "it needs a prompt and one more token")
    channels = heads * WIDTH
    weights, embedded = seeded_weights(random, layers, heads, hidden, vocabulary), normal(random, tokens, channels)
    model = (layers, heads, hidden, vocabulary, tokens, EPSILON)
    inputs = [Input("embedded", embedded), Input("weights", flat(weights, layers))]
    workspace = Workspace("workspace", tokens * ((2 * layers + 4) * channels + hidden))
    logits = Output("logits", {"step": 2, "token": vocabulary}, 1e-4)
    return Call([model, *inputs, workspace, logits], lambda: [logits_of(weights, embedded, layers)[-2:]])


ALL = "bias+gelu+residual"
PRODUCTS = [(1, 1, 1, "none"), (2, 3, 5, "bias"), (1, 37, 5, ALL), (3, 7, 2, ALL), (1, 70, 301, "bias+gelu")]
PRODUCTS += [(1, 5, 13_001, "residual"), (67, 19, 35, "residual"), (5, 131, 70, "gelu")]
PRODUCTS += [(1, 9, 33, "gelu"), (1, 3, 2, "bias+residual"), (2, 5, 3, "bias+residual")]
HEADS = [dict(heads=2, queries=3, keys=3), dict(heads=3, queries=1, keys=70), dict(heads=1, queries=35, keys=41)]
HEADS += [dict(heads=1, queries=queries, keys=37, offset=offset) for queries in (1, 3) for offset in (300, -300)]
TASKS = [
    Task(
        "matmul",
        matmul,
        checked=[dict(M=M, N=N, K=K, epilogue=epilogue) for M, N, K, epilogue in PRODUCTS],
        counted=[dict(M=64, N=64, K=64), dict(M=1, N=128, K=512)],
        timed=dict(M=1, N=3072, K=3072, epilogue="bias"),
        large=[dict(M=M, N=50_257, K=768) for M in (1, 1024)],
        long=[
            dict(M=1, N=50_257, K=3),
            dict(M=2, N=50_257, K=3),
            dict(M=70_001, N=2, K=3),
            dict(M=1, N=5, K=70_001),
            dict(M=2, N=5, K=70_001),
        ],
        spread=[dict(M=1024, N=768, K=768)],
        limits=PARALLEL,
    ),
    Task(
        "layer_norm",
        layer_norm,
        checked=[dict(rows=1, columns=3), dict(rows=9, columns=1600), dict(rows=4, columns=150, offset=10_000)],
        counted=[dict(rows=16, columns=768)],
        timed=dict(rows=8192, columns=768),
        large=[dict(rows=3_000_000, columns=64), dict(rows=1, columns=16384)],
        long=[dict(rows=1027, columns=16383), dict(rows=66_000, columns=2)],
        limits=PARALLEL,
    ),
    Task(
        "attention",
        attention,
        checked=[*HEADS, dict(heads=1, queries=1, keys=1024)],
        counted=[dict(heads=1, queries=128, keys=128)],
        timed=dict(heads=12, queries=1024, keys=1024),
        large=[dict(heads=1, queries=2, keys=100_000)],
        long=[
            dict(heads=259, queries=1, keys=2),
            dict(heads=1, queries=259, keys=261),
            dict(heads=1, queries=2, keys=100_000),
        ],
        limits=PARALLEL,
    ),
    Task("gpt2", gpt2, checked=[dict(layers=2, heads=2, hidden=64, vocabulary=101, tokens=3)]),
]
