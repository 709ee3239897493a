"""Writes graphs in the form of the recorded ones, so that the same client builds them and the same reference judges."""

import copy
import functools
import itertools
import os
import pathlib
import sys
import tempfile
import unittest
from unittest import mock

CONFORMANCE = pathlib.Path(__file__).parents[1] / "conformance"
sys.path.append(str(CONFORMANCE))

import graphs  # noqa: E402
import numpy as np  # noqa: E402
from abi import Library  # noqa: E402
from buffers import GpuMemory, HostMemory, strides_of  # noqa: E402
from graph_abi import Backend  # noqa: E402
from graph_reference import OPERATIONS  # noqa: E402

NAMES, RECORDED = graphs.load(CONFORMANCE / "graphs-9.19.json.gz")
FULL = bool(os.environ.get("TIERDNN_FULL"))


def recorded(words):
    """A copy of the first recorded case whose name has all these words."""
    return copy.deepcopy(next(case for case in RECORDED if set(words.split()) <= set(case["name"].split())))


class Sketch:
    """Tensors and nodes are positions in `descriptors`."""

    def __init__(self, name="sketch", type="FLOAT"):
        self.type, self.uids, self.nodes, self.shapes, self.strides = type, itertools.count(1), [], {}, {}
        self.case = {"name": name, "descriptors": [], "scalars": {}, "aliases": {}, "uids": [], "modes": ["A"]}
        self.case |= {"shuns": [], "sets": [], "asks": {"EXECUTION_PLAN": []}, "times_engines": False}

    def add(self, kind, *settings):
        self.case["descriptors"].append({"kind": kind, "set": [list(setting) for setting in settings]})
        return len(self.case["descriptors"]) - 1

    def uid(self, tensor):
        return self.case["descriptors"][tensor]["set"][0][2][0]

    def tensor(self, shape, type=None, layout="nchw", virtual=False, by_value=False, strides=None):
        uid, strides = next(self.uids), strides or strides_of(shape, layout)
        self.case["uids"] += [] if virtual else [uid]
        tensor = self.add(
            "TENSOR",
            ("TENSOR_UNIQUE_ID", "INT64", [uid]),
            ("TENSOR_DATA_TYPE", "DATA_TYPE", [type or ("FLOAT" if virtual else self.type)]),
            ("TENSOR_DIMENSIONS", "INT64", list(shape)),
            ("TENSOR_STRIDES", "INT64", list(strides)),
            ("TENSOR_BYTE_ALIGNMENT", "INT64", [1 if layout == "shifted" else 16]),
            ("TENSOR_IS_VIRTUAL", "BOOLEAN", [virtual]),
            ("TENSOR_IS_BY_VALUE", "BOOLEAN", [by_value]),
        )
        self.shapes[tensor], self.strides[tensor] = tuple(shape), tuple(strides)
        return tensor

    def scalar(self, value, rank=4):
        tensor = self.tensor([1] * rank, "FLOAT", by_value=True)
        self.case["scalars"][str(self.uid(tensor))] = str(value)
        return tensor

    def node(self, kind, *others, **ports):
        prefix = OPERATIONS[kind][0] if kind in OPERATIONS else kind
        settings = [(port, "BACKEND_DESCRIPTOR", [to]) for port, to in ports.items() if to is not None] + list(others)
        self.nodes.append(self.add(f"OPERATION_{kind}", *((f"OPERATION_{prefix}_{n}", t, v) for n, t, v in settings)))

    def pointwise(self, mode, *operands, alphas=(), options=(), **result):
        how = self.add("POINTWISE", ("POINTWISE_MODE", "POINTWISE_MODE", [mode]), *options)
        y = self.tensor(np.broadcast_shapes(*map(self.shapes.get, operands)), **result)
        inputs, output = (("XDESC", "DYDESC"), "DXDESC") if "_BWD" in mode else (("XDESC", "BDESC", "TDESC"), "YDESC")
        factors = ((f"ALPHA{number}", "FLOAT", [alpha]) for number, alpha in enumerate(alphas, 1))
        self.node("POINTWISE", *factors, PW_DESCRIPTOR=how, **dict(zip(inputs, operands)), **{output: y})
        return y

    def matmul(self, a, b, **result):
        batch = map(max, self.shapes[a][:-2], self.shapes[b][:-2])
        c = self.tensor((*batch, self.shapes[a][-2], self.shapes[b][-1]), **result)
        how = self.add("MATMUL", ("MATMUL_COMP_TYPE", "DATA_TYPE", ["FLOAT"]))
        self.node("MATMUL", ADESC=a, BDESC=b, CDESC=c, DESC=how)
        return c

    def convolution(self, x, w, pad=(0, 0), stride=1, **result):
        sizes = zip(self.shapes[x][2:], self.shapes[w][2:])
        places = [(size + sum(pad) - window) // stride + 1 for size, window in sizes]
        lists = {"PRE_PADDINGS": pad[0], "POST_PADDINGS": pad[1], "FILTER_STRIDES": stride, "DILATIONS": 1}
        how = self.add(
            "CONVOLUTION",
            ("CONVOLUTION_CONV_MODE", "CONVOLUTION_MODE", ["CROSS_CORRELATION"]),
            ("CONVOLUTION_SPATIAL_DIMS", "INT64", [len(places)]),
            *((f"CONVOLUTION_{name}", "INT64", [value] * len(places)) for name, value in lists.items()),
        )
        y = self.tensor((self.shapes[x][0], self.shapes[w][0], *places), **result)
        self.node("CONVOLUTION_FORWARD", X=x, W=w, Y=y, CONV_DESC=how)
        return y

    def pooling(self, x, mode, padding, window, pad, stride, backward=False, **result):
        """The backward pass gives a gradient for x, from a new input."""
        lists = {"PRE_PADDINGS": pad[0], "POST_PADDINGS": pad[1], "STRIDES": stride, "WINDOW_DIMS": window}
        places = [(size + sum(pad) - window) // stride + 1 for size in self.shapes[x][2:]]
        how = self.add(
            "RESAMPLE",
            ("RESAMPLE_MODE", "RESAMPLE_MODE", [mode]),
            ("RESAMPLE_PADDING_MODE", "PADDING_MODE", [padding]),
            ("RESAMPLE_SPATIAL_DIMS", "INT64", [len(places)]),
            *((f"RESAMPLE_{name}", "FRACTION", [(value, 1)] * len(places)) for name, value in lists.items()),
        )
        pooled = (*self.shapes[x][:2], *places)
        y = self.tensor(self.shapes[x] if backward else pooled, **result)
        if backward:
            self.node("RESAMPLE_BWD", DYDESC=self.tensor(pooled), DXDESC=y, DESC=how)
        else:
            self.node("RESAMPLE_FWD", XDESC=x, YDESC=y, DESC=how)
        return y

    def reduction(self, x, operator, shape, **result):
        y = self.tensor(shape, **result)
        how = self.add("REDUCTION", ("REDUCTION_OPERATOR", "REDUCTION_OPERATOR_TYPE", [operator]))
        self.node("REDUCTION", XDESC=x, YDESC=y, DESC=how)
        return y

    def transpose(self, x, **result):
        shape, strides = ((*own[:-2], own[-1], own[-2]) for own in (self.shapes[x], self.strides[x]))
        y = self.tensor(shape, **result | {"strides": strides})
        self.node("RESHAPE", XDESC=x, YDESC=y)
        return y

    def norm(self, x, mode, parameters, **result):
        y = self.tensor(self.shapes[x], **result)
        options = ("MODE", "NORM_MODE", [mode]), ("PHASE", "NORM_FWD_PHASE", ["TRAINING"])
        scale, bias = self.tensor(parameters), self.tensor(parameters)
        self.node(
            "NORM_FORWARD", *options, XDESC=x, YDESC=y, SCALE_DESC=scale, BIAS_DESC=bias, EPSILON_DESC=self.scalar(0.25)
        )
        return y

    def finished(self, order=None):
        handle = ("OPERATIONGRAPH_HANDLE", "HANDLE", [None])
        self.add("OPERATIONGRAPH", ("OPERATIONGRAPH_OPS", "BACKEND_DESCRIPTOR", order or self.nodes), handle)
        return self.case


class GraphTest(unittest.TestCase):
    """A handle on tier 2, whose trace tells which problems a graph became."""

    def setUp(self):
        np.seterr(all="ignore")
        self.trace = tempfile.NamedTemporaryFile("r")
        self.addCleanup(self.trace.close)
        with mock.patch.dict(os.environ, TIERDNN_TRACE=self.trace.name, TIERDNN_TIER="2"):
            self.api = Backend(Library(os.environ["LIBRARY"]), NAMES)
        self.addCleanup(self.api.lib.Destroy, self.api.lib.handle)
        self.addCleanup(lambda: self.api.destroy(self.api.alive))
        self.memory = GpuMemory() if os.environ["TIERDNN_DEVICE"] == "gpu" else HostMemory()
        self.set_tier = functools.partial(self.api.lib.dll.tierdnnSetTier, self.api.lib.handle)

    def operations(self):
        """Those that have run since the last time of asking."""
        return [line.split()[0] for line in self.trace.readlines()]

    def check(self, case):
        """Holds the case against the reference, and returns the operations of its last execution."""
        self.operations()
        self.assertIsNone(graphs.check(self.api, self.memory, case), case["name"])
        self.api.destroy(self.api.alive)
        ran = self.operations()
        return ran[len(ran) // graphs.TURNS :]
