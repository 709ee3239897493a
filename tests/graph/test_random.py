"""Seeded graphs that no framework would send, in any order of nodes, on each tier against the reference."""

import os
import random

from sketch import FULL, GraphTest, Sketch

# All are continuous, so that rounding an intermediate cannot flip a result.
UNARY = ["TANH_FWD", "SIGMOID_FWD", "RELU_FWD", "GELU_FWD", "ELU_FWD", "SWISH_FWD", "NEG", "ABS", "IDENTITY", "ERF"]
BINARY = ["ADD", "ADD", "SUB", "MUL", "MIN", "MAX", "TANH_BWD"]
MEANS = ["AVGPOOL_INCLUDE_PADDING", "AVGPOOL_EXCLUDE_PADDING"]


class RandomGraph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.types = self.random.choice([["FLOAT"], ["HALF"], ["BFLOAT16", "FLOAT"], ["HALF", "FLOAT", "DOUBLE"]])
        self.s = Sketch(f"random {seed}", self.types[0])
        self.s.case["shuns"] = self.random.choice([[], ["TENSOR_CORE"]]) if self.types == ["FLOAT"] else []
        self.rank = self.random.choice([3, 4, 4, 4, 5])

    def storage(self):
        layout = self.random.choice(["nchw", "nchw", "nhwc", "nhwc", "gaps", "shifted"])
        return {"type": self.random.choice(self.types), "layout": layout}

    def input(self, shape):
        return self.s.tensor(shape, **self.storage())

    def step(self, x, earlier, **result):
        s, pick, shape = self.s, self.random.choice, self.s.shapes[x]
        kind = pick(
            ["unary"] * 3 + ["binary"] * 5 + "matmul matmul convolution reduction transpose norm pooling".split()
        )
        pad = pick([0, 1]), pick([0, 1])
        if kind == "binary":
            twins = [other for other in earlier if s.shapes[other] == shape]
            makers = [lambda: pick(twins), lambda: s.scalar(pick([0.5, -2]), self.rank)]
            other = pick(makers + [lambda: self.input([pick([1, size]) for size in shape])] * 2)()
            mode = pick(BINARY)
            alphas = pick([(), (), (1, 0.5), (-2, 1)]) if mode != "TANH_BWD" else ()
            return s.pointwise(mode, *self.random.sample([x, other], 2), alphas=alphas, **result)
        if kind == "matmul":
            batch = [pick([n for n in (1, 2, size) if size % n == 0]) for size in shape[:-2]]
            return s.matmul(x, self.input((*batch, shape[-1], pick([3, 8]))), **result)
        if kind == "convolution":
            groups = pick([1, shape[1]])
            window = [min(size, pick([1, 2, 3])) for size in shape[2:]]
            return s.convolution(
                x, self.input((groups * pick([1, 2]), shape[1] // groups, *window)), pad, pick([1, 2]), **result
            )
        if kind == "reduction":
            kept = [pick([n for n in (1, 2, size, size) if size % n == 0]) for size in shape]
            return s.reduction(x, pick(["ADD", "MAX", "AMAX"]), kept, **result)
        if kind == "transpose":
            return s.transpose(x, **result)
        if kind == "norm":
            mode = pick(["LAYER_NORM", "RMS_NORM", "BATCH_NORM", "INSTANCE_NORM"])
            axes = pick([[1], [self.rank - 1], range(1, self.rank)]) if mode in ("LAYER_NORM", "RMS_NORM") else [1]
            return s.norm(x, mode, [size if axis in axes else 1 for axis, size in enumerate(shape)], **result)
        if kind == "pooling" and min(shape[2:]) > 1:
            mode = pick(["MAXPOOL", *MEANS])
            padding = pick(["ZERO_PAD", "NEG_INF_PAD"]) if mode == "MAXPOOL" else "ZERO_PAD"
            return s.pooling(x, mode, padding, 2, pad, pick([1, 2]), mode in MEANS and pick([False, True]), **result)
        return s.pointwise(pick(UNARY), x, **result)

    def case(self):
        made = [self.input([self.random.choice([2, 3, 4, 8]) for _ in range(self.rank)])]
        for left in reversed(range(self.random.randint(1, 8))):
            x = self.random.choice([made[-1]] * 3 + made)
            made.append(self.step(x, made, virtual=left > 0 and self.random.random() < 0.75, **self.storage()))
        return self.s.finished(self.random.sample(self.s.nodes, len(self.s.nodes)))


class RandomTest(GraphTest):
    def test_random_graphs(self):
        ran = set()
        for seed in range(int(os.environ.get("RANDOM_ROUNDS", 10 if FULL else 1)) * 60):
            for tier in 0, 1, 2:
                with self.subTest(seed=seed, tier=tier):
                    self.set_tier(tier)
                    ran.update(self.check(RandomGraph(seed).case()))
        self.assertLessEqual({"conv_fused", "matmul", "reduce", "layer_norm", "batch_norm", "pooling"}, ran)
