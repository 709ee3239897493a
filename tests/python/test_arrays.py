"""The plain functions on NumPy's arrays: awkward ones, bad ones, and from several threads."""

import concurrent.futures
import threading
import time
import unittest

import numpy as np

import tierdnn

RANDOM = np.random.default_rng(0)
LSTM = tierdnn.Network("lstm", inputs=3, hidden=2)


def normal(*shape):
    return RANDOM.standard_normal(shape)


def positive(*shape):
    return np.abs(normal(*shape)) + 1


def lstm_both_ways(x, w, dy):
    y, h, c, reserve = tierdnn.recurrent(x, w, LSTM, training=True)
    return y, h, c, *tierdnn.recurrent_backward(w, dy, reserve, LSTM)


X, W, C = normal(2, 3, 4, 4), normal(3, 3, 3, 3), normal(3)
GRID = normal(2, 4, 4, 2)
# Each function with its arrays. Those with a leading 2 have a batch.
CALLS = [
    (lambda x: tierdnn.activation(x, "elu"), X),
    (lambda x, y, dy: tierdnn.activation_backward(x, y, dy, "elu"), X, X, X),
    (lambda x, w, b, z: tierdnn.convolution(x, w, b, pad=1, residual=z, activation="relu"), X, W, C, X),
    (lambda w, dy: tierdnn.convolution_backward_data(w, dy, dy.shape, pad=1), W, X),
    (lambda x, dy: tierdnn.convolution_backward_filter(x, dy, W.shape, pad=1), X, X),
    (tierdnn.convolution_backward_bias, X),
    (lambda x: tierdnn.im2col(x, 2), X),
    (tierdnn.matmul, X, normal(4, 3), C),
    (tierdnn.matmul_backward, X, normal(4, 4), X),
    (tierdnn.pooling, X),
    (lambda x, dy: tierdnn.pooling_backward(x, dy, 3, "mean", pad=1, stride=1), X, X),
    (tierdnn.softmax, X),
    (tierdnn.softmax_backward, X, X),
    (tierdnn.batch_norm, X, C, C),
    (tierdnn.batch_norm_inference, X, C, C, C, positive(3)),
    (tierdnn.batch_norm_backward, X, C, X),
    (tierdnn.lrn, X),
    (tierdnn.lrn_backward, X, X),
    (lambda x, means: tierdnn.divisive_norm(x, 3, means=means), X, X),
    (lambda x, dy, means: tierdnn.divisive_norm_backward(x, dy, 3, means=means), X, X, X),
    (lambda x: tierdnn.dropout_backward(x, tierdnn.dropout(x, 0.5, 1)[1], 0.5), X),
    (lambda x: tierdnn.transform(x, np.float32, channels_last=True), X),
    (lambda a, b: tierdnn.elementwise("multiply", a, b), X, normal(4)),
    (lambda x: tierdnn.reduce(x, "sum", (0, 2)), X),
    (lambda theta: tierdnn.affine_grid(theta, (3, 4)), normal(2, 2, 3)),
    (tierdnn.affine_grid_backward, GRID),
    (tierdnn.sample, X, GRID),
    (tierdnn.sample_backward, X, GRID, X),
    (lambda x: tierdnn.resize_backward(tierdnn.resize(x, (5, 3)), 4), X),
    (lambda x: tierdnn.batch_to_space(tierdnn.space_to_batch(x, 3, 1), 4, 1), X),
    (lambda x: tierdnn.spread_backward(tierdnn.spread(x, 8, 2), 4, 2), X),
    (lstm_both_ways, normal(4, 2, 3), normal(56), normal(4, 2, 2)),
]


def read_only(x):
    view = x.view()
    view.flags.writeable = False
    return view


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


DISGUISES = {
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "read-only": read_only,
    "with gaps": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "column-major": np.asfortranarray,
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(">f8"),
}


def results_of(function, arrays):
    found = function(*arrays)
    return found if isinstance(found, tuple) else (found,)


class Arrays(unittest.TestCase):
    def test_any_strides_give_what_a_packed_copy_gives(self):
        for number, (function, *arrays) in enumerate(CALLS):
            for index, (name, disguise) in enumerate(DISGUISES.items()):
                given = [disguise(x) for x in arrays]
                packed = [np.array(x, np.float64, order="C") for x in given]
                with self.subTest(call=number, arrays=name):
                    with tierdnn.tier((number + index) % 3):
                        found = results_of(function, given)
                    with tierdnn.tier(0):
                        exact = results_of(function, packed)
                    for ours, theirs in zip(found, exact, strict=True):
                        self.assertIs(type(ours), np.ndarray)
                        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)
                    for x, before in zip(given, packed):
                        np.testing.assert_array_equal(x, before)

    def test_an_empty_batch_gives_empty_results_and_sums_of_zero(self):
        for number, (function, *arrays) in enumerate(CALLS):
            empty = [x[:, :0] if x.shape[:2] == (4, 2) else x[:0] if len(x) == 2 else x for x in arrays]
            with self.subTest(call=number):
                for found, full in zip(results_of(function, empty), results_of(function, arrays)):
                    self.assertEqual((found.ndim, found.dtype, np.count_nonzero(found)), (full.ndim, full.dtype, 0))
                    self.assertTrue(found.size == 0 or found.shape == full.shape)

    def test_empty_sums_and_products(self):
        np.testing.assert_array_equal(tierdnn.matmul(np.ones((2, 0)), np.ones((0, 3)), C), [C, C])
        self.assertEqual(tierdnn.reduce(np.ones(0), "product"), 1)
        self.assertTrue(np.isnan(tierdnn.reduce(np.ones(0), "mean")))

    def test_an_array_without_axes(self):
        y = tierdnn.activation(np.float32(-2), "clipped_relu", 6)
        self.assertEqual((y.shape, y.dtype, y), ((), np.float32, 0))

    def test_a_result_keeps_channels_last(self):
        x = np.moveaxis(normal(2, 4, 4, 3), -1, 1)
        self.assertEqual(tierdnn.convolution(x, W, pad=1).strides, x.strides)

    def test_worked_examples(self):
        x, w = np.array([[[1.0, 2, 4]]]), np.array([[[1.0, 10]]])
        self.assertEqual(tierdnn.convolution(x, w).tolist(), [[[21, 42]]])
        self.assertEqual(tierdnn.convolution(x, w, flip=1, pad_end=1).tolist(), [[[12, 24, 40]]])
        self.assertEqual(tierdnn.convolution(x.astype("i1"), (w * 4).astype("i1")).tolist(), [[[84, 127]]])
        self.assertEqual(tierdnn.im2col(x, 2).tolist(), [[1, 2], [2, 4]])
        self.assertEqual(tierdnn.spread(x[None], (1, 6), 2).tolist(), [[[[1, 0, 2, 0, 4, 0]]]])
        self.assertEqual(tierdnn.space_to_batch(x[None], (1, 2), 2).tolist(), [[[[1, 2]]], [[[4, 0]]]])

    def test_changes_in_place_reach_a_reversed_array(self):
        y = np.arange(4.0)
        tierdnn.add(np.array([1.0, 0, 0, 0]), y[::-1], alpha=10)
        tierdnn.scale(y[:2], 2)
        tierdnn.fill(y[:1], 7)
        self.assertEqual(y.tolist(), [7, 2, 2, 13])
        mean, variance = np.zeros(6)[::2], np.zeros(3)
        tierdnn.batch_norm(X, C, C, running_mean=mean, running_variance=variance, momentum=0.5)
        np.testing.assert_allclose([mean, variance], [X.mean((0, 2, 3)) / 2, X.var((0, 2, 3), ddof=1) / 2])

    def test_a_seed_gives_a_mask_and_an_array_a_series(self):
        x, states = np.ones(4000), np.array([5, 0])
        first, second = (tierdnn.dropout(x, 0.25, states)[0] for _ in range(2))
        np.testing.assert_array_equal(first, tierdnn.dropout(x, 0.25, 5)[0])
        self.assertEqual((states.tolist(), set(first)), ([5, 2], {0, 4 / 3}))
        self.assertAlmostEqual(np.mean(first == second), 0.25**2 + 0.75**2, delta=0.03)

    def test_refusals_name_the_cause(self):
        for words, call in {
            "has 2 channels for each group": lambda: tierdnn.convolution(X[:, :2], W),
            "pad has 3 values": lambda: tierdnn.convolution(X, W, pad=(1, 1, 1)),
            "stride is 1.5": lambda: tierdnn.convolution(X, W, stride=1.5),
            "is float, but": lambda: tierdnn.convolution(X, W.astype("f4")),
            "x is int64": lambda: tierdnn.softmax(np.arange(3)),
            "x is <U1": lambda: tierdnn.softmax(np.array(["a"])),
            "no axis 4": lambda: tierdnn.softmax(X, 4),
            "at most 8 axes": lambda: tierdnn.softmax(np.ones([1] * 9)),
            "must be one of sigmoid, relu": lambda: tierdnn.activation(X, "rely"),
            "dy is 0x3x4x4, but must be 2x3x4x4": lambda: tierdnn.softmax_backward(X, X[:0]),
            "which have no product": lambda: tierdnn.matmul(X, W),
            "scale is 2, but must have 3 elements": lambda: tierdnn.batch_norm(X, C[:2], C),
            "no minimum or maximum": lambda: tierdnn.reduce(X[:0], "max"),
            "y is changed in place": lambda: tierdnn.fill(read_only(X), 0),
            "mask is uint8 1 ": lambda: tierdnn.dropout_backward(X, np.zeros(1, "u1"), 0.5),
            "have no cells": lambda: tierdnn.resize(X[:, :, :0], 2),
            "the tier is 3": lambda: tierdnn.tier(3),
            "the device is 'tpu'": tierdnn.device("tpu").__enter__,
            "'fastest', but must be one of": tierdnn.rung("fastest").__enter__,
        }.items():
            with self.subTest(words), self.assertRaisesRegex(tierdnn.Error, words):
                call()
        with self.assertRaisesRegex(TypeError, "w is of type list"):
            tierdnn.convolution(X, [1])
        with self.assertRaisesRegex(TypeError, "masked array"):
            tierdnn.softmax(np.ma.masked_less(X, 0))


class Settings(unittest.TestCase):
    def test_blocks_nest_and_end(self):
        before = tierdnn.current_tier()
        with tierdnn.tier(1):
            with self.assertRaises(ZeroDivisionError), tierdnn.rung("im2col_gemm"):
                tierdnn.convolution(X, W)
                self.assertEqual((tierdnn.current_tier(), tierdnn.last_rung()), (2, "im2col_gemm"))
                raise ZeroDivisionError
            self.assertEqual(tierdnn.current_tier(), 1)
        self.assertEqual(tierdnn.current_tier(), before)
        self.addCleanup(tierdnn.set_defaults)
        tierdnn.set_defaults(tier=1)
        self.assertEqual(tierdnn.current_tier(), 1)

    def test_each_thread_keeps_its_own_tier(self):
        together = threading.Barrier(3, timeout=60)

        def run(tier):
            with tierdnn.tier(tier), tierdnn.trace() as calls:
                together.wait()
                y = tierdnn.convolution(X, W)
                together.wait()
            return [call["tier"] for call in calls], y

        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            tiers, results = zip(*pool.map(run, range(3)))
        self.assertEqual(tiers, ([0], [1], [2]))
        np.testing.assert_allclose(results[1:], [results[0]] * 2)

    def test_python_runs_during_a_long_call(self):
        """The call fills its array from the start, so only a thread that runs meanwhile can see it half done."""
        y, seen = np.zeros(20_000_000, np.float32), False
        with tierdnn.tier(0):
            thread = threading.Thread(target=tierdnn.fill, args=(y, 1))
            thread.start()
            while thread.is_alive() and not seen:
                seen = y[0] == 1 and y[-1] == 0
                time.sleep(0)
            thread.join()
        self.assertTrue(seen)
