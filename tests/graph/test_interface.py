"""Plans, engines, JSON, and what is refused or declined."""

import concurrent.futures
import copy
import ctypes as C
import json
import os

from sketch import NAMES, GraphTest, Sketch, recorded

# isort: split
import graph_trial
import numpy as np
from abi import Library, Refused
from graph_abi import Backend
from graph_client import PLAN_TEXT, Client
from graph_reference import Graph, Tensor

BAD_PARAM, NOT_SUPPORTED = 2000, 3000


def set_in(sketch, descriptor, name, type, values):
    settings = sketch.case["descriptors"][descriptor]["set"]
    settings[:] = [setting for setting in settings if setting[0] != name] + [[name, type, values]]


class PlanTest(GraphTest):
    def run_plan(self, client, plan, scalars=()):
        """Returns the operations that ran."""
        graph = Graph(client.case["descriptors"])
        case = client.case | {"scalars": client.case["scalars"] | dict(scalars)}
        values = graph_trial.seeded_inputs(graph, case, 0)
        got = graph_trial.execute(client, plan, self.memory, graph, values)
        self.assertIsNone(graph_trial.difference(graph, got, graph.evaluate(values), plan.notes))
        return set(self.operations())

    def first_plan(self, case):
        client = Client(self.api, case)
        return client, next(client.plans())

    def test_scalars_may_change_between_executions(self):
        client, plan = self.first_plan(recorded("jax window=7 #forward"))
        for width in range(1, 12):
            self.assertEqual(self.run_plan(client, plan, {"6": str(1 / width), "14": str(width)}), {"attention"})
        self.assertIn("matmul", self.run_plan(client, plan, {"15": "-2"}))
        self.assertEqual(self.run_plan(client, plan), {"attention"})

    def test_one_plan_runs_on_every_tier(self):
        client, plan = self.first_plan(recorded("torch attention q=35 #forward"))
        for tier in 0, 2, 1:
            self.set_tier(tier)
            self.assertEqual("attention" in self.run_plan(client, plan), tier == 2)

    def test_threads_share_a_plan(self):
        client, plan = self.first_plan(recorded("matmul scale=0.5"))

        def work(thread):
            own = copy.copy(client)
            own.api = Backend(Library(os.environ["LIBRARY"]), NAMES)
            own.api.lib.dll.tierdnnSetTier(own.api.lib.handle, thread % 3)
            for turn in range(6):
                self.run_plan(own, plan, {"4": str(thread + turn)})
            own.api.lib.Destroy(own.api.lib.handle)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))

    def test_the_workspace_is_reused(self):
        self.set_tier(0)
        s = Sketch()
        y = s.tensor((1, 1, 32, 32))
        for _ in range(20):
            y = s.pointwise("NEG", y, virtual=True)
        s.pointwise("NEG", y)
        self.assertEqual(self.first_plan(s.finished())[1].workspace, 2 * 32 * 32 * 4)

    def test_engines_admit_tf32_and_atomics_and_have_twins_without(self):
        for words, note in [("torch conv x=2,8,9,10", "TENSOR_CORE"), ("torch q=35 #backward", "NONDETERMINISTIC")]:
            plans = list(Client(self.api, recorded(words)).plans())
            self.assertEqual([note in plan.notes for plan in plans], [plan.engine % 2 == 0 for plan in plans])
            self.assertEqual({plan.engine for plan in plans} & {0, 1}, {0, 1})
        self.assertNotIn("NONDETERMINISTIC", self.first_plan(recorded("attention deterministic=1 #backward"))[1].notes)

    def test_only_a_step_that_is_long_enough_to_time_has_rivals(self):
        def rivals(batch, channels, side):
            s = Sketch()
            s.convolution(s.tensor((batch, channels, side, side)), s.tensor((channels, channels, 3, 3)))
            return {plan.engine for plan in Client(self.api, s.finished()).plans()} - {0, 1}

        self.api.lib.dll.tierdnnSetDryRun(self.api.lib.handle, 1)  # Plans for an H100, on any device.
        self.assertFalse(rivals(1, 64, 14))
        self.assertTrue(rivals(32, 64, 56))

    def test_every_engine_runs_its_own_rung_or_says_why_not(self):
        client, _ = self.first_plan(recorded("frontend conv act=relu x=2,8,7,6"))
        (count,) = self.api.get(client.graph, "OPERATIONGRAPH_ENGINE_GLOBAL_COUNT", "INT64")
        rungs, name = [], C.c_char_p()
        for index in range(2, count, 2):
            try:
                client.configurations = lambda configuration=client.configure(index, []): [configuration]
            except Refused as refusal:
                self.assertEqual(refusal.status, NOT_SUPPORTED)
                self.assertIn("declines: ", str(refusal))
                continue
            self.run_plan(client, next(client.plans()))
            self.api.lib.dll.tierdnnGetLastRung(self.api.lib.handle, C.byref(name))
            rungs.append(name.value)
        self.assertGreater(len(rungs), 4)
        self.assertEqual(len(set(rungs)), len(rungs))

    def test_json_survives_a_round_trip_and_has_a_version(self):
        def text_of(plan):
            return bytes(self.api.get_all(plan, PLAN_TEXT, "CHAR"))

        def load(text):
            return self.api.make(
                "EXECUTION_PLAN", ("EXECUTION_PLAN_HANDLE", "HANDLE", [None]), (PLAN_TEXT, "CHAR", text)
            )

        for words in "direct pool", "torch dropout=0.1 #backward", "torch fused":
            text = text_of(self.first_plan(recorded(words))[1].descriptor)
            self.assertEqual(text_of(load(text)), text)
        saved = json.loads(text.rstrip(b"\0"))
        for change, status in ({"version": 2}, 1003), ({"format": "other"}, BAD_PARAM), ({"descriptors": 3}, BAD_PARAM):
            with self.assertRaises(Refused) as refusal:
                load(json.dumps(saved | change).encode())
            self.assertEqual(refusal.exception.status, status)

    def outputs(self, sketch, *tensors):
        """For the nodes that the reference lacks. Inputs hold their own offsets."""
        case = sketch.finished()
        client, plan = self.first_plan(case)
        layouts = {
            sketch.uid(t): Tensor(0, "FLOAT", shape, sketch.strides[t], 16, False, False)
            for t, shape in sketch.shapes.items()
        }
        layouts[None] = Tensor(0, "INT8", (plan.workspace + 1,), (1,), 16, False, False)
        buffers = {uid: graph_trial.Fenced(self.memory, t, t.offsets()) for uid, t in layouts.items()}
        client.execute(plan, {uid: buffers[uid].address for uid in case["uids"]}, buffers[None].address)
        return [buffers[sketch.uid(tensor)].read(True) for tensor in tensors]

    def test_concatenation(self):
        s = Sketch()
        parts, y = [s.tensor((2, 1, 2)), s.tensor((2, 2, 2))], s.tensor((2, 3, 2), layout="nhwc")
        s.node("CONCAT", ("AXIS", "INT64", [1]), ("INPUT_DESCS", "BACKEND_DESCRIPTOR", parts), OUTPUT_DESC=y)
        self.assertEqual(self.outputs(s, y)[0].ravel().tolist(), [0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 6, 7])

    def test_random_distributions(self):
        s = Sketch()
        uniform, normal = s.tensor((4, 50, 50)), s.tensor((10000,))
        for y, name, options in [
            (uniform, "UNIFORM", {"MINIMUM": 2, "MAXIMUM": 5}),
            (normal, "NORMAL", {"MEAN": -1, "STANDARD_DEVIATION": 3}),
        ]:
            settings = [(f"RNG_{name}_DIST_{option}", "DOUBLE", [value]) for option, value in options.items()]
            how = s.add("RNG", ("RNG_DISTRIBUTION", "RNG_DISTRIBUTION", [name]), *settings)
            s.node("RNG", ("SEED", "INT64", [-5]), DESC=how, YDESC=y)
        u, n = self.outputs(s, uniform, normal)
        np.testing.assert_allclose([u.min(), u.mean(), u.max(), n.mean(), n.std()], [2, 3.5, 5, -1, 3], atol=0.1)

    def test_inference_batch_norm_reads_its_statistics(self):
        s = Sketch()
        x, y = s.tensor((2, 3, 1)), s.tensor((2, 3, 1))
        given = {f"{port}_DESC": s.tensor((1, 3, 1)) for port in ("MEAN", "INV_VARIANCE", "SCALE", "BIAS")}
        s.node(
            "NORM_FORWARD",
            ("MODE", "NORM_MODE", ["BATCH_NORM"]),
            ("PHASE", "NORM_FWD_PHASE", ["INFERENCE"]),
            XDESC=x,
            YDESC=y,
            **given,
        )
        self.assertEqual(self.outputs(s, y)[0].ravel().tolist(), [0, 1, 2, 0, 4, 14])


class RefusalTest(GraphTest):
    def assert_refused(self, sketch, words, status=BAD_PARAM):
        with self.assertRaisesRegex(Refused, words) as refusal:
            Client(self.api, sketch.finished())
        self.assertEqual(refusal.exception.status, status)

    def assert_declined(self, sketch, words):
        self.assertEqual(Client(self.api, sketch.finished()).configurations(), [])
        message = C.create_string_buffer(300)
        self.api.lib.dll.cudnnGetLastErrorString(message, C.c_size_t(300))
        self.assertRegex(message.value.decode(), words)

    def test_a_wrong_graph_is_refused_with_its_node(self):
        s = Sketch()
        s.matmul(s.pointwise("NEG", s.tensor((2, 3, 4)), virtual=True), s.tensor((2, 5, 6)))
        self.assert_refused(s, r"node 1 \(matmul\): aDesc has 4 columns, but bDesc has 5 rows")

        s = Sketch()
        s.pointwise("NEG", s.tensor((4,), virtual=True))
        self.assert_refused(s, r"node 0 \(neg\): x is tensor 1, which is virtual, but no node writes it")

        s = Sketch()
        y = s.pointwise("NEG", s.pointwise("ABS", s.tensor((4,))))
        set_in(s, y, "TENSOR_UNIQUE_ID", "INT64", [1])
        self.assert_refused(s, r"node 0 \(abs\): it is in a cycle")

        s = Sketch()
        set_in(s, b := s.tensor((1,)), "TENSOR_UNIQUE_ID", "INT64", [2])
        s.pointwise("ADD", s.tensor((4,)), b)
        self.assert_refused(s, "uid 2 belongs to a tensor of 4 and to one of 1")

        s = Sketch()
        s.pointwise("NEG", s.tensor((4, 4)), strides=(0, 1))
        self.assert_refused(s, "two elements in one place")

    def test_limits_are_refused_at_once(self):
        s = Sketch()
        y = s.tensor((4,))
        for _ in range(257):
            y = s.pointwise("NEG", y)
        self.assert_refused(s, "257 elements, but takes 256 at most", NOT_SUPPORTED)
        s = Sketch()
        s.tensor((2**30, 2**30))
        self.assert_refused(s, r"more than 2\^56")

    def test_what_is_left_out_gets_no_engine_and_a_reason(self):
        s = Sketch(type="FP8_E4M3")
        s.matmul(s.tensor((1, 16, 16)), s.tensor((1, 16, 16)))
        self.assert_declined(s, r"node 0 \(matmul\): tensor 1: TierDNN leaves out FP8")
        s = Sketch()
        s.node("PAGED_CACHE_LOAD", CONTAINER_DESC=s.tensor((4, 2, 8, 8)), YDESC=s.tensor((1, 2, 32, 8)))
        self.assert_declined(s, "TierDNN leaves out paged attention")

    def test_a_wrong_pack_is_refused(self):
        s = Sketch()
        s.pointwise("NEG", s.pointwise("ABS", s.tensor((4,))))
        client = Client(self.api, s.finished())
        plan = next(client.plans())
        for addresses, words in [((256, 512, 512), "both written"), ((256, 512, 1025), "not aligned")]:
            with self.assertRaisesRegex(Refused, words):
                client.execute(plan, dict(enumerate(addresses, 1)), None)
        with self.assertRaisesRegex(Refused, "uid 1 twice"):
            self.api.make(
                "VARIANT_PACK",
                ("VARIANT_PACK_UNIQUE_IDS", "INT64", [1, 1]),
                ("VARIANT_PACK_DATA_POINTERS", "VOID_PTR", [16, 32]),
            )
        self.assertEqual(self.operations(), [])
