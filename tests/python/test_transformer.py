"""The transformer's functions against their formulas in PyTorch, over seeded shapes, strides and types."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from support import DEVICE, TestCase, scrambled
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import tierdnn
import tierdnn.torch as T

ACTIVATIONS = {
    None: lambda z: z,
    "gelu": F.gelu,
    "gelu_tanh": lambda z: F.gelu(z, approximate="tanh"),
    "swish": F.silu,
}


def integers(values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def leaf(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=True)


def attention(q, k, v, bias=None, causal=False, window=None, query_lengths=None, key_lengths=None, scale=None):
    (B, H, Q, width), K = q.shape, k.shape[2]
    queries = torch.full([B], Q) if query_lengths is None else query_lengths.cpu()
    keys = torch.full([B], K) if key_lengths is None else key_lengths.cpu()
    queries, keys, query, key = (
        queries.view(B, 1, 1, 1),
        keys.view(B, 1, 1, 1),
        torch.arange(Q)[:, None],
        torch.arange(K),
    )
    visible = (query < queries) & (key < keys)
    if causal:
        own = query if causal == "top_left" else query + keys - queries
        visible = visible & (key <= own) & (key > own - (window or math.inf))
    k, v = (x.repeat_interleave(H // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * (scale or width**-0.5) + (0 if bias is None else bias)
    return (scores.masked_fill(~visible, -1e30).softmax(-1) * visible) @ v


def ctc_loss(logits, targets, input_lengths, target_lengths, blank=0):
    labels = (x.cpu().long() for x in (targets, input_lengths, target_lengths))
    return F.ctc_loss(logits.log_softmax(-1), *labels, blank, reduction="none")


class Attention(TestCase):
    def test_every_option(self):
        def check(case):
            (B, key_heads, group), (Q, K) = case.sizes(3, most=2), case.sizes(2, most=9)
            width, value_width = case.choice([(3, 5), (8, 8), (16, 16)])
            q, k = case.tensor(B, key_heads * group, Q, width), case.tensor(B, key_heads, K, width)
            inputs = [q, k, case.tensor(B, key_heads, K, value_width)]
            options = {"causal": case.choice([False, True, "top_left"]), "scale": case.choice([None, 0.2])}
            options["window"] = case.choice([None, 3]) if options["causal"] else None
            for name, most in (("query_lengths", Q), ("key_lengths", K)):
                options[name] = case.choice([None, integers(case.sizes(B, 0, most))])
            if case.random() < 0.6:
                scores = [case.choice([1, size]) for size in q.shape[:3]]
                inputs.append(case.tensor(*scores[case.randint(0, 3) :], K))
            self.assert_like_pytorch(
                case,
                lambda q, k, v, bias=None: T.attention(q, k, v, bias=bias, **options),
                lambda *inputs: attention(*inputs, **options),
                *inputs,
            )

        self.for_cases(check)

    def test_a_wide_head_as_a_projection_leaves_it(self):
        def check(case):
            def heads(function):
                return lambda qkv: function(*qkv.contiguous().permute(2, 0, 3, 1, 4), causal=True)

            self.assert_like_pytorch(case, heads(T.attention), heads(attention), case.tensor(1, 37, 3, 2, 64))

        self.for_cases(check)

    def test_results_keep_the_layout_of_their_inputs(self):
        q, k, v = leaf(2, 5, 4, 8).transpose(1, 2), leaf(2, 2, 6, 8), leaf(2, 6, 2, 8).transpose(1, 2)
        y = T.attention(q, k, v)
        results = [y, *torch.autograd.grad(y.sum(), (q, k, v))]
        self.assertEqual([x.stride() for x in results], [x.stride() for x in (q, q, k, v)])

    def test_dropout_follows_the_generator_and_both_passes_drop_the_same(self):
        q, k, v = leaf(1, 2, 32, 8), leaf(1, 2, 32, 8), torch.eye(32, device=DEVICE).expand(1, 2, 32, 32)
        v = v.clone().requires_grad_()  # So y is the probabilities themselves.
        torch.manual_seed(1)
        y, other = (T.attention(q, k, v, dropout=0.25) for _ in range(2))
        torch.manual_seed(1)
        self.assertTrue(torch.equal(y, T.attention(q, k, v, dropout=0.25)))
        self.assertFalse(torch.equal(y == 0, other == 0))
        self.assertAlmostEqual((y == 0).float().mean().item(), 0.25, delta=0.04)
        self.assert_close(y, T.attention(q, k, v) * (y != 0) / 0.75)
        dy = torch.randn_like(y)
        self.assert_close(torch.autograd.grad(y, v, dy)[0], y.mT @ dy)

    def test_no_keys_give_zeros(self):
        q, none = np.ones((1, 2, 3, 4), "f"), np.ones((1, 1, 0, 4), "f")
        y, lse = tierdnn.attention_with_lse(q, none, none)
        dq, dk, _, _ = tierdnn.attention_backward(q, none, none, y, lse, q)
        self.assertEqual((y.any(), dq.any(), dk.shape, lse.max()), (False, False, none.shape, -math.inf))
        self.assertEqual(tierdnn.attention(none, q[:, :1], q[:, :1]).shape, none.shape)


class Matmul(TestCase):
    def test_every_epilogue(self):
        def check(case):
            (M, N, K), batch = case.sizes(3, most=9), case.sizes(case.randint(0, 2), 1, 3)
            b_batch = case.choice([[], [case.choice([1, size]) for size in batch]])
            a, b = case.tensor(*batch, M, K), case.tensor(*b_batch, K, N)
            bias, residual = case.tensor(*case.choice([[N], [N], [M, 1], []])), case.tensor(*batch, M, N)
            name = case.choice(list(ACTIVATIONS))
            f = ACTIVATIONS[name]
            self.assert_like_pytorch(
                case,
                lambda a, b, bias, r: (T.matmul(a, b, bias, name, r), T.matmul(a, b, activation=name)),
                lambda a, b, bias, r: (f(a @ b + bias) + r, f(a @ b)),
                *(a, b, bias, residual),
            )
            exact = torch.relu(a.double() @ b.double() + bias) + residual
            self.assert_close(T.matmul(a, b, bias, "relu", residual), exact)

        self.for_cases(check)

    def test_linear_with_any_axes_even_empty(self):
        def check(case):
            N, K = case.sizes(2, 0, 9)
            x = case.tensor(*case.sizes(case.randint(0, 4), 0, 3), K)
            self.assert_like_pytorch(case, T.linear, F.linear, x, case.tensor(N, K), case.tensor(N))

        self.for_cases(check)

    def test_linear_has_a_second_derivative(self):
        x, weight, bias = (leaf(*shape, dtype=torch.float64) for shape in ([2, 3, 4], [5, 4], [5]))
        torch.autograd.gradgradcheck(lambda *inputs: T.linear(*inputs, bias), (x, weight), fast_mode=True)

    def test_autocast_keeps_a_residual_stream_wide(self):
        with torch.autocast(DEVICE, torch.bfloat16):
            self.assertEqual(T.matmul(leaf(2, 3), leaf(3, 4), leaf(4)).dtype, torch.bfloat16)
            self.assertEqual(T.matmul(leaf(2, 3), leaf(3, 4), residual=leaf(2, 4)).dtype, torch.float32)


class Norms(TestCase):
    def test_both_norms(self):
        def check(case):
            rows, row = case.sizes(case.randint(0, 3), most=3), [*case.sizes(case.randint(0, 1)), case.choice([7, 64])]
            x, axes = case.tensor(*rows, *row), len(row)
            dtype = case.choice([x.dtype, torch.promote_types(x.dtype, torch.float32)])
            weight, bias = (case.tensor(*row, dtype=dtype) for _ in range(2))
            self.assert_like_pytorch(
                case,
                lambda x, w, b: (T.layer_norm(x, w, b, 0.1, axes=axes), T.layer_norm(x, axes=axes)),
                lambda x, w, b: (F.layer_norm(x, row, w, b, 0.1), F.layer_norm(x, row)),
                *(x, weight, bias),
            )
            self.assert_like_pytorch(
                case, lambda x, w: T.rms_norm(x, w, 0.1, axes=axes), lambda x, w: F.rms_norm(x, row, w, 0.1), x, weight
            )

        self.for_cases(check)

    def test_the_defaults_and_autocast_are_pytorchs(self):
        x, weight = leaf(3, 8, dtype=torch.bfloat16), leaf(8)
        self.assert_close(T.rms_norm(x / 100), F.rms_norm(x / 100, [8]))
        with torch.autocast(DEVICE, torch.bfloat16):
            self.assertEqual(T.layer_norm(x, weight, weight).dtype, F.layer_norm(x, [8], weight, weight).dtype)
            self.assertEqual(T.rms_norm(x, weight).dtype, F.rms_norm(x, [8], weight).dtype)


class Ctc(TestCase):
    def test_the_loss(self):
        def check(case):
            (N, C), longest = case.sizes(2, 2), case.randint(1, 4)
            frames, blank = 2 * longest + 3, case.randrange(C)
            labels = [label for label in range(C) if label != blank]
            targets = scrambled(integers([case.choices(labels, k=longest) for _ in range(N)]), case)
            given = targets, integers(case.sizes(N, 2 * longest, frames)), integers(case.sizes(N, 0, longest)).long()
            self.assert_like_pytorch(
                case,
                lambda x: T.ctc_loss(x, *given, blank=blank).to(x.dtype),
                lambda x: ctc_loss(x, *given, blank),
                case.tensor(frames, N, C),
            )

        self.for_cases(check)

    def test_no_labels_at_all_cost_the_blanks(self):
        x = leaf(4, 2, 3)
        costs = T.ctc_loss(x, integers([[], []]), integers([4, 4]), integers([0, 0]))
        self.assert_close(costs, -x.log_softmax(-1)[..., 0].sum(0))


class Recorder(TorchDispatchMode):
    """Notes each operator that is no view, with the sizes of its results."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, arguments=(), options=None):
        results = op(*arguments, **options or {})
        if not op.is_view:
            self.calls.append((op, [x.numel() for x in tree_leaves(results) if isinstance(x, torch.Tensor)]))
        return results


def usual_calls():
    """Each function, with its differentiable inputs as a model has them."""
    lengths, targets, ones = integers([4, 3]), integers([[1], [2]]), integers([1, 1])
    yield lambda *qkv: T.attention(*qkv, True, 2, lengths), [leaf(2, 4, 2, 8).transpose(1, 2) for _ in range(3)]
    layer = [leaf(2, 3, 8), leaf(4, 8).T, leaf(4), leaf(2, 3, 4)]
    yield lambda a, b, bias, residual: T.matmul(a, b, bias, "gelu_tanh", residual), layer
    yield T.layer_norm, [leaf(3, 8), leaf(8), leaf(8)]
    yield T.rms_norm, [leaf(3, 8), leaf(8)]
    yield lambda x: T.ctc_loss(x, targets, lengths, ones), [leaf(4, 2, 3)]


class EveryFunction(TestCase):
    def test_pytorch_computes_nothing_and_a_backward_pass_can_be_repeated(self):
        for function, inputs in usual_calls():
            dy = torch.randn_like(function(*inputs))
            with Recorder() as recorder:
                y = function(*inputs)
                first, again = (torch.autograd.grad(y, inputs, dy, retain_graph=True) for _ in range(2))
            self.assertEqual({op.namespace for op, _ in recorder.calls}, {"tierdnn"}, recorder.calls)
            torch.testing.assert_close(first, again)
            self.assertEqual([x.stride() for x in first], [x.stride() for x in inputs])

    def test_inference_is_one_call_that_keeps_nothing(self):
        for function, inputs in usual_calls():
            with torch.no_grad(), Recorder() as recorder:
                y = function(*inputs)
            self.assertEqual([sum(sizes) for _, sizes in recorder.calls], [y.numel()])

    def test_what_was_traced_for_inference_still_has_its_gradient(self):
        for function, inputs in usual_calls():
            with torch.no_grad():
                traced = torch.fx.experimental.proxy_tensor.make_fx(lambda *inputs: function(*inputs))(*inputs)
            found, exact = (torch.autograd.grad(f(*inputs).square().sum(), inputs) for f in (traced, function))
            torch.testing.assert_close(found, exact)

    def test_a_second_derivative_is_refused_and_not_zero(self):
        for function, inputs in usual_calls():
            (slope,) = torch.autograd.grad(function(*inputs).sum(), inputs[0], create_graph=True)
            with self.assertRaisesRegex(NotImplementedError, "no second derivative"):
                slope.sum().backward()

    def test_weights_that_a_file_left_unaligned(self):
        weight = torch.frombuffer(bytearray(1) + np.float32([1, 2, 3, 4]).tobytes(), dtype=torch.float32, offset=1)
        self.assertEqual(T.linear(torch.ones(2), weight.view(2, 2)).tolist(), [3, 7])
        with self.assertRaisesRegex(tierdnn.Error, "must be aligned"):
            tierdnn.fill(weight, 0)

    def test_numpy_arrays(self):
        x = np.random.default_rng(0).standard_normal((1, 2, 5, 4))[:, :, ::-1]
        wide = torch.tensor(x.copy())
        np.testing.assert_allclose(tierdnn.attention(x, x, x, causal=True), attention(wide, wide, wide, causal=True))
        np.testing.assert_allclose(tierdnn.layer_norm(x, axes=2), F.layer_norm(wide, [5, 4]))
        np.testing.assert_allclose(tierdnn.rms_norm(x[0, 0, 0]), F.rms_norm(wide[0, 0, 0], [4], eps=1e-5))
        labels = [np.int32(values) for values in ([[1]] * 5, [2] * 5, [1] * 5)]
        np.testing.assert_allclose(tierdnn.ctc_loss(x[0], *labels), ctc_loss(wide[0], *map(torch.tensor, labels)))
        first, again, other = (tierdnn.attention(x, x, x, dropout=0.5, seed=seed) for seed in (7, np.array([7, 0]), 8))
        self.assertTrue(np.array_equal(first, again) and not np.array_equal(first, other))

    def test_refusals_name_their_cause(self):
        x, one = np.ones((1, 2, 3, 4), "f"), np.ones(1, "i")
        for message, call in {
            "must have 4 axes": lambda: tierdnn.attention(x[0], x, x),
            "k is 1x2x3x2, but must be 1x2x3x4": lambda: tierdnn.attention(x, x[..., :2], x),
            "needs a seed": lambda: tierdnn.attention(x, x, x, dropout=0.1),
            "two int64": lambda: tierdnn.attention(x, x, x, dropout=0.1, seed=one),
            "only a causal mask has a window": lambda: tierdnn.attention(x, x, x, window=2),
            "one of none, top_left, bottom_right": lambda: tierdnn.attention(x, x, x, causal="left"),
            "key_lengths is int32 2": lambda: tierdnn.attention(x, x, x, key_lengths=one.repeat(2)),
            "weight is 3, but must be 4": lambda: tierdnn.layer_norm(x, x[0, 0, :, 0]),
            "axes is 5": lambda: tierdnn.rms_norm(x, axes=5),
            "targets is 1x1, but must be 3x1": lambda: tierdnn.ctc_loss(x[0], one[None], one, one),
            "needs z": lambda: tierdnn.bias_activation_backward(x[0, 0], activation="gelu"),
        }.items():
            with self.assertRaisesRegex(tierdnn.Error, message):
                call()
