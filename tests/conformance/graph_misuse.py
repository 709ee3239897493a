"""Mistakes that cuDNN 9.19 refuses. Each spoils one step of a convolution that must first succeed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from abi import Refused
from graph_abi import Backend, link
from graph_build import Builder

X, W, Y = (2, 8, 6, 6), (8, 8, 3, 3), (2, 8, 4, 4)
UIDS = (1, 2, 3)


class NoEngine(Exception):
    """The heuristics offered nothing, which is one way to refuse a graph."""


class Sound(Builder):
    """A convolution that has run, and its parts."""

    def __init__(self, api: Backend, memory: Any) -> None:
        super().__init__(api)
        self.x, self.w, self.y = map(self.tensor, (X, W, Y))
        self.how = self.convolution([0, 0], [1, 1])
        self.whole = self.graph(self.forward())
        self.ready = self.plan(self.configurations(self.whole, "A")[0])
        sizes = [4096, 4096, 4096, api.get(self.ready, "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64")[0] + 1]
        self.allocations = [memory.upload(np.zeros(size, np.uint8)) for size in sizes]
        *self.addresses, self.workspace = (allocation[0] for allocation in self.allocations)
        self.run(UIDS, self.addresses)

    def forward(self, **changed: int) -> int:
        ports = {"X": self.x, "W": self.w, "Y": self.y, "CONV_DESC": self.how} | changed
        return self.operation(
            "CONVOLUTION_FORWARD", "CONVOLUTION_FORWARD", **{port: to for port, to in ports.items() if to}
        )

    def run(self, uids: Any, addresses: Any) -> None:
        self.execute(self.ready, self.pack(uids, addresses, self.workspace))

    def prepare(self, *operations: int) -> None:
        graph = self.graph(*operations)
        offered = self.configurations(graph, "A") + self.configurations(graph, "FALLBACK")
        if not offered:
            raise NoEngine
        self.plan(offered[0])

    def spoilt_tensor(self, attribute: str, values: list[int]) -> None:
        """With no values, the attribute is left unset."""
        settings = [(name, type, values if name == attribute else old) for name, type, old in self.tensor_settings(X)]
        self.api.make("TENSOR", *(setting for setting in settings if setting[2]))


MISUSES: dict[str, Callable[[Sound], Any]] = {
    "set_after_finalize": lambda s: s.api.set(s.x, "TENSOR_UNIQUE_ID", "INT64", [9]),
    "set_with_wrong_type": lambda s: s.api.set(s.api.create("TENSOR"), "TENSOR_DIMENSIONS", "FLOAT", [1, 1, 1, 1]),
    "set_foreign_attribute": lambda s: s.api.set(s.api.create("TENSOR"), "CONVOLUTION_SPATIAL_DIMS", "INT64", [2]),
    "set_too_many_dimensions": lambda s: s.api.make("TENSOR", *s.tensor_settings([1] * 40)),
    "get_before_finalize": lambda s: s.api.get(
        s.api.create("EXECUTION_PLAN"), "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64"
    ),
    "get_with_wrong_type": lambda s: s.api.get(s.ready, "EXECUTION_PLAN_WORKSPACE_SIZE", "FLOAT"),
    "tensor_without_strides": lambda s: s.spoilt_tensor("TENSOR_STRIDES", []),
    "tensor_with_too_few_strides": lambda s: s.spoilt_tensor("TENSOR_STRIDES", [36, 6, 1]),
    "tensor_with_negative_size": lambda s: s.spoilt_tensor("TENSOR_DIMENSIONS", [2, -8, 6, 6]),
    "operation_without_filter": lambda s: s.forward(W=0),
    "operation_on_unfinished_tensor": lambda s: s.forward(W=s.api.create("TENSOR")),
    "output_of_wrong_size": lambda s: s.prepare(s.forward(Y=s.tensor((2, 8, 5, 5)))),
    "channels_that_do_not_divide": lambda s: s.prepare(s.forward(W=s.tensor((8, 3, 3, 3)))),
    "shapes_that_do_not_broadcast": lambda s: s.prepare(
        s.pointwise("ADD", {}, XDESC=s.x, BDESC=s.y, YDESC=s.tensor(X))
    ),
    "graph_without_operations": lambda s: s.api.make("OPERATIONGRAPH", ("OPERATIONGRAPH_HANDLE", "HANDLE", [None])),
    "engine_out_of_range": lambda s: s.api.make(
        "ENGINE", link("ENGINE_OPERATION_GRAPH", s.whole), ("ENGINE_GLOBAL_INDEX", "INT64", [99999])
    ),
    "plan_from_nonsense": lambda s: s.api.make(
        "EXECUTION_PLAN",
        ("EXECUTION_PLAN_HANDLE", "HANDLE", [None]),
        ("EXECUTION_PLAN_JSON_REPRESENTATION", "CHAR", b'{"plan": 1}\0'),
    ),
    "execute_unfinished_plan": lambda s: s.execute(
        s.api.create("EXECUTION_PLAN"), s.pack(UIDS, s.addresses, s.workspace)
    ),
    "execute_without_a_tensor": lambda s: s.run(UIDS[:2], s.addresses[:2]),
    "execute_with_null_tensor": lambda s: s.run(UIDS, [None, *s.addresses[1:]]),
    "pack_with_more_uids_than_pointers": lambda s: s.run(UIDS, s.addresses[:2]),
}


def check(api: Backend, memory: Any, name: str) -> str | None:
    sound = Sound(api, memory)
    try:
        MISUSES[name](sound)
        return "accepted"
    except NoEngine:
        return None
    except Refused as refusal:
        return None if refusal.status < 4000 else str(refusal)
    finally:
        for allocation in sound.allocations:
            memory.free(allocation)
