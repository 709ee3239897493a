"""Takes a recorded graph from descriptors to plans by the steps that its client took."""

import ctypes as C
import dataclasses
from collections.abc import Iterator
from typing import Any

from abi import Refused
from graph_abi import Backend, Setting, link

Case = dict[str, Any]
KNOB_TYPES, NOTE_TYPES = 44, 10
MOST_PLANS = 10  # Checked for a client that times every engine.
COMPILATION_FAILED = 4001
HANDLE = [None]
PLAN_TEXT = "EXECUTION_PLAN_JSON_REPRESENTATION"
PLAN_CONFIGURATION = "EXECUTION_PLAN_ENGINE_CONFIG"
DEVICE_TEXT = "DEVICEPROP_JSON_REPRESENTATION"


@dataclasses.dataclass
class Plan:
    descriptor: int
    engine: int
    notes: list[str]
    workspace: int


class Client:
    """`case["sets"]` names the attributes that the client set after making the graph, and `case["asks"]` its queries."""

    def __init__(self, api: Backend, case: Case) -> None:
        self.api, self.case = api, case
        self.made: list[int] = []
        self.extras: dict[str, int] = {}
        for descriptor in case["descriptors"]:
            settings = [
                (name, type, [self.made[i] for i in values] if type == "BACKEND_DESCRIPTOR" else values)
                for name, type, values in descriptor["set"]
            ]
            self.made.append(api.make(descriptor["kind"], *settings))
        self.graph = self.made[-1]
        self.held = dict(enumerate(self.made))
        self.ask("OPERATIONGRAPH", self.graph)
        if any(name.endswith("_DEVICEPROP") for name in case["sets"]):
            device = api.make("DEVICEPROP", ("DEVICEPROP_DEVICE_ID", "INT32", [0]))
            self.extras["DEVICEPROP"] = api.make(
                "DEVICEPROP", (DEVICE_TEXT, "CHAR", api.get_all(device, DEVICE_TEXT, "CHAR"))
            )
        if "EXECUTION_PLAN_KERNEL_CACHE" in case["sets"]:
            self.extras["KERNEL_CACHE"] = api.make("KERNEL_CACHE", link("KERNEL_CACHE_OPERATION_GRAPH", self.graph))

    def release(self, step: str) -> None:
        """Destroys the descriptors that the client no longer held at this step."""
        gone = [index for index in self.held if self.case["descriptors"][index].get("destroyed_before") == step]
        self.api.destroy(self.held.pop(index) for index in gone)

    def ask(self, kind: str, descriptor: int) -> None:
        """Repeats the client's queries of this kind of descriptor, each with its null pointers. They must succeed."""
        for query in self.case["asks"].get(kind, []):
            attribute, type, room = query["attribute"], query["type"], query["room"]
            if not query["array"]:
                self.api.count(descriptor, attribute, type, room)
            elif room is None:
                self.api.get_all(descriptor, attribute, type)
            else:
                self.api.get(descriptor, attribute, type, room, query["counted"])

    def optional(self, kind: str) -> list[Setting]:
        settings = [link(f"{kind}_{extra}", descriptor) for extra, descriptor in self.extras.items()]
        return [
            setting for setting in [(f"{kind}_HANDLE", "HANDLE", HANDLE), *settings] if setting[0] in self.case["sets"]
        ]

    def configurations(self) -> list[int]:
        self.release("heuristics")
        found: list[int] = []
        for mode in self.case["modes"]:
            heuristics = self.api.make(
                "ENGINEHEUR",
                link("ENGINEHEUR_OPERATION_GRAPH", self.graph),
                ("ENGINEHEUR_MODE", "HEUR_MODE", [mode]),
                *self.optional("ENGINEHEUR"),
            )
            self.ask("ENGINEHEUR", heuristics)
            found += self.api.get_all(heuristics, "ENGINEHEUR_RESULTS", "BACKEND_DESCRIPTOR")
            self.api.destroy([heuristics])
        return found

    def configure(self, index: int, knobs: list[tuple[Any, int]]) -> int:
        engine = self.api.make(
            "ENGINE",
            link("ENGINE_OPERATION_GRAPH", self.graph),
            ("ENGINE_GLOBAL_INDEX", "INT64", [index]),
            *self.optional("ENGINE"),
        )
        if "KNOB_INFO" in self.case["asks"]:
            for info in self.api.get(engine, "ENGINE_KNOB_INFO", "BACKEND_DESCRIPTOR", KNOB_TYPES):
                self.ask("KNOB_INFO", info)
        choices = [
            self.api.make(
                "KNOB_CHOICE",
                ("KNOB_CHOICE_KNOB_TYPE", "KNOB_TYPE", [type]),
                ("KNOB_CHOICE_KNOB_VALUE", "INT64", [value]),
            )
            for type, value in knobs
        ]
        return self.api.make(
            "ENGINECFG",
            link("ENGINECFG_ENGINE", engine),
            *([link("ENGINECFG_KNOB_CHOICES", *choices)] if choices else []),
        )

    def describe(self, configuration: int) -> tuple[int, list[tuple[Any, int]], list[str]]:
        """Returns the engine's index, its knobs and its numerical notes."""
        get = self.api.get
        (engine,) = get(configuration, "ENGINECFG_ENGINE", "BACKEND_DESCRIPTOR")
        self.ask("ENGINE", engine)
        knobs = []
        for choice in get(configuration, "ENGINECFG_KNOB_CHOICES", "BACKEND_DESCRIPTOR", KNOB_TYPES):
            self.ask("KNOB_CHOICE", choice)
            knobs.append(
                (
                    get(choice, "KNOB_CHOICE_KNOB_TYPE", "KNOB_TYPE")[0],
                    get(choice, "KNOB_CHOICE_KNOB_VALUE", "INT64")[0],
                )
            )
        return (
            get(engine, "ENGINE_GLOBAL_INDEX", "INT64")[0],
            knobs,
            get(engine, "ENGINE_NUMERICAL_NOTE", "NUMERICAL_NOTE", NOTE_TYPES),
        )

    def plan(self, configuration: int) -> int:
        self.ask("ENGINECFG", configuration)
        plan = self.api.make(
            "EXECUTION_PLAN", link("EXECUTION_PLAN_ENGINE_CONFIG", configuration), *self.optional("EXECUTION_PLAN")
        )
        if PLAN_TEXT in self.case["sets"]:
            text = self.api.get_all(plan, PLAN_TEXT, "CHAR")
            self.api.destroy([plan])
            plan = self.api.make(
                "EXECUTION_PLAN", ("EXECUTION_PLAN_HANDLE", "HANDLE", HANDLE), (PLAN_TEXT, "CHAR", text)
            )
        self.ask("EXECUTION_PLAN", plan)
        if any(query["attribute"] == PLAN_CONFIGURATION for query in self.case["asks"]["EXECUTION_PLAN"]):
            (kept,) = self.api.get(plan, PLAN_CONFIGURATION, "BACKEND_DESCRIPTOR")
            assert self.describe(kept)[0] == self.describe(configuration)[0], (
                "the plan names another engine than it was given"
            )
        return plan

    def plans(self) -> Iterator[Plan]:
        """Yields a plan for each engine that the client would accept, best first."""
        accepted = {}
        for configuration in self.configurations():
            index, knobs, notes = self.describe(configuration)
            if not set(notes) & set(self.case["shuns"]) and (index, *knobs) not in accepted:
                if (
                    "ENGINE_GLOBAL_INDEX" in self.case["sets"]
                ):  # The client keeps the numbers and starts again from them.
                    configuration = self.configure(index, knobs)
                accepted[(index, *knobs)] = configuration, index, notes
        self.release("plan")
        for configuration, index, notes in accepted.values():
            if plan := unless_unsupported(self.plan, configuration):
                (workspace,) = self.api.get(plan, "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64")
                assert workspace >= 0, f"the workspace has {workspace} bytes"
                self.release("execution")
                yield Plan(plan, index, notes, workspace)

    def execute(self, plan: Plan, addresses: dict[int, int], workspace: int | None) -> None:
        pack = self.api.make(
            "VARIANT_PACK",
            ("VARIANT_PACK_DATA_POINTERS", "VOID_PTR", list(addresses.values())),
            ("VARIANT_PACK_UNIQUE_IDS", "INT64", list(addresses)),
            ("VARIANT_PACK_WORKSPACE", "VOID_PTR", [workspace]),
        )
        self.api.lib.BackendExecute(self.api.lib.handle, C.c_void_p(plan.descriptor), C.c_void_p(pack))
        self.api.destroy([pack])


def unless_unsupported(step: Any, *arguments: Any) -> int | None:
    """Clients pass over an engine that declines."""
    try:
        return step(*arguments)
    except Refused as refusal:
        if refusal.status // 1000 != 3 and refusal.status != COMPILATION_FAILED:
            raise
        return None
