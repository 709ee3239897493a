"""Writes small graphs by hand, for what no framework sends: misuse, pooling, blending and odd options."""

import ctypes as C
import itertools
from collections.abc import Sequence
from typing import Any

from buffers import strides_of
from graph_abi import Backend, Setting, link


class Builder:
    def __init__(self, api: Backend, type: str = "FLOAT", layout: str = "nchw") -> None:
        self.api, self.type, self.layout = api, type, layout
        self.uids = itertools.count(1)
        self.compute = "DOUBLE" if type == "DOUBLE" else "FLOAT"

    def tensor_settings(self, shape: Sequence[int], virtual: bool = False) -> list[Setting]:
        return [
            ("TENSOR_DATA_TYPE", "DATA_TYPE", [self.compute if virtual else self.type]),
            ("TENSOR_DIMENSIONS", "INT64", shape),
            ("TENSOR_STRIDES", "INT64", strides_of(shape, self.layout)),
            ("TENSOR_UNIQUE_ID", "INT64", [next(self.uids)]),
            ("TENSOR_BYTE_ALIGNMENT", "INT64", [16]),
            ("TENSOR_IS_VIRTUAL", "BOOLEAN", [virtual]),
        ]

    def tensor(self, shape: Sequence[int], virtual: bool = False) -> int:
        return self.api.make("TENSOR", *self.tensor_settings(shape, virtual))

    def operation(self, kind: str, prefix: str, *others: Setting, **ports: int) -> int:
        settings = [link(port, descriptor) for port, descriptor in ports.items()] + list(others)
        return self.api.make(
            f"OPERATION_{kind}", *((f"OPERATION_{prefix}_{name}", type, values) for name, type, values in settings)
        )

    def convolution(self, pad: Sequence[int], stride: Sequence[int], mode: str = "CROSS_CORRELATION") -> int:
        lists = {
            "PRE_PADDINGS": pad,
            "POST_PADDINGS": pad,
            "FILTER_STRIDES": stride,
            "DILATIONS": [1] * len(pad),
            "SPATIAL_DIMS": [len(pad)],
        }
        return self.api.make(
            "CONVOLUTION",
            ("CONVOLUTION_COMP_TYPE", "DATA_TYPE", [self.compute]),
            ("CONVOLUTION_CONV_MODE", "CONVOLUTION_MODE", [mode]),
            *((f"CONVOLUTION_{name}", "INT64", values) for name, values in lists.items()),
        )

    def pointwise(self, mode: str, options: dict[str, float], *others: Setting, **ports: int) -> int:
        how = self.api.make(
            "POINTWISE",
            ("POINTWISE_MODE", "POINTWISE_MODE", [mode]),
            ("POINTWISE_MATH_PREC", "DATA_TYPE", [self.compute]),
            *((f"POINTWISE_{name}", "DOUBLE", [value]) for name, value in options.items()),
        )
        return self.operation("POINTWISE", "POINTWISE", *others, PW_DESCRIPTOR=how, **ports)

    def graph(self, *operations: int) -> int:
        return self.api.make(
            "OPERATIONGRAPH", link("OPERATIONGRAPH_OPS", *operations), ("OPERATIONGRAPH_HANDLE", "HANDLE", [None])
        )

    def configurations(self, graph: int, mode: str) -> list[int]:
        heuristics = self.api.make(
            "ENGINEHEUR", link("ENGINEHEUR_OPERATION_GRAPH", graph), ("ENGINEHEUR_MODE", "HEUR_MODE", [mode])
        )
        return self.api.get_all(heuristics, "ENGINEHEUR_RESULTS", "BACKEND_DESCRIPTOR")

    def plan(self, configuration: int) -> int:
        return self.api.make("EXECUTION_PLAN", link("EXECUTION_PLAN_ENGINE_CONFIG", configuration))

    def pack(self, uids: Sequence[int], addresses: Sequence[Any], workspace: int | None) -> int:
        return self.api.make(
            "VARIANT_PACK",
            ("VARIANT_PACK_UNIQUE_IDS", "INT64", uids),
            ("VARIANT_PACK_DATA_POINTERS", "VOID_PTR", addresses),
            ("VARIANT_PACK_WORKSPACE", "VOID_PTR", [workspace]),
        )

    def execute(self, plan: int, pack: int) -> None:
        self.api.lib.BackendExecute(self.api.lib.handle, C.c_void_p(plan), C.c_void_p(pack))
