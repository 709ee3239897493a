"""Each program of clients.py gives the same results under plain `tierdnn run` as on NVIDIA's cuDNN. It needs a GPU."""

import importlib.util
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest

import numpy as np

CLIENTS = pathlib.Path(__file__).with_name("clients.py")
ATTENTION = {"attention_forward", "attention_backward"}
CONVOLUTION = {"conv_backward_data", "conv_backward_filter"}


def needs(*modules):
    return unittest.skipUnless(all(map(importlib.util.find_spec, modules)), f"it needs {' and '.join(modules)}")


class ClientTest(unittest.TestCase):
    def compare(self, name, *options):
        """Returns the report of `tierdnn run`, and the operations in it."""
        environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        with tempfile.TemporaryDirectory() as folder:
            files = [f"{folder}/{side}.npz" for side in ("theirs", "ours")]
            theirs, ours = ([sys.executable, CLIENTS, name, file] for file in files)
            with subprocess.Popen(theirs, env=environment) as peer:
                command = [os.environ["TIERDNN"], "run", "--json", *options, "--", *ours]
                report = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
            self.assertEqual(peer.returncode, 0)
            want, got = (dict(np.load(file)) for file in files)
        errors = {key: np.linalg.norm(got[key] - want[key]) / np.linalg.norm(want[key]) for key in want}
        print(name, "differs by", *(f"{key}: {error:.1e}," for key, error in errors.items()))
        print(
            *(f"{row['operation']} {row['rung']} {row['calls']};" for row in report["rungs"]),
            report.get("findings", ""),
        )
        # Two roundings to bfloat16 differ by about 2^-8.
        self.assertTrue(all(error < 1e-2 for error in errors.values()))
        self.assertEqual({(row["tier"], row["runs_on"]) for row in report["rungs"]}, {(2, "GPU")})
        return report, {row["operation"] for row in report["rungs"]}

    @needs("torch", "transformers")
    def test_gpt2_and_vit_train_with_fused_attention(self):
        _, ran = self.compare("transformers_training")
        self.assertEqual(ran, ATTENTION | {"conv_forward", "conv_backward_filter"})

    @needs("torch")
    def test_torch_attention_is_fused_and_timed_against_cudnn(self):
        report, ran = self.compare("torch_attention", "--against-cudnn")
        self.assertEqual(ran, ATTENTION)
        self.assertEqual([row["api"] for row in report["against_cudnn"]], ["graph"] * 12)
        self.assertTrue(all(row["speedup"] for row in report["against_cudnn"]), report["against_cudnn"])

    @needs("torch")
    def test_plans_overlap_and_are_captured(self):
        self.assertLessEqual(ATTENTION, self.compare("torch_streams_and_graphs")[1])

    @needs("jax")
    def test_jax(self):
        _, ran = self.compare("jax_layers")
        self.assertEqual(ran - {"conv_forward", "conv_fused"}, ATTENTION | CONVOLUTION)

    @needs("torch", "cudnn")
    def test_frontend(self):
        self.assertEqual(self.compare("frontend_graphs")[1], {"conv_fused", "matmul", "attention_forward", "pointwise"})


if __name__ == "__main__":
    unittest.main()
