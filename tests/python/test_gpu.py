"""What only a GPU can show: streams, graphs, other frameworks, and training."""

import copy
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import unittest

import numpy as np
import torch
import torch.nn.functional as F
from support import ON_GPU, TestCase, small_network
from torch import nn

import tierdnn
import tierdnn.torch as T

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
needs_gpu = unittest.skipUnless(ON_GPU, "it needs a GPU")


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"it needs {module}")


def problem():
    torch.manual_seed(0)
    x, w = torch.randn(8, 32, 14, 14), torch.randn(32, 32, 3, 3)
    return x, w, F.conv2d(x.double(), w.double(), padding=1)


@needs_gpu
class Streams(TestCase):
    def test_a_call_follows_the_streams_earlier_work_and_does_not_wait(self):
        x, w, exact = problem()
        source, w, stream = x.cuda(), w.cuda(), torch.cuda.Stream()
        with torch.cuda.stream(stream):
            x = torch.zeros_like(source)
            tierdnn.convolution(x, w, pad=1)
            torch.cuda.synchronize()
            torch.cuda._sleep(10**9)
            y = tierdnn.convolution(x.copy_(source), w, pad=1)
            self.assertFalse(stream.query())
            self.assert_close(y, exact)

    def test_nothing_but_the_result_is_allocated_or_copied(self):
        x = torch.randn(64, 32, 16, 16, device="cuda")[:, ::2].transpose(2, 3)
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        with torch.profiler.profile() as profile:
            y = tierdnn.activation(x, "relu")
            torch.cuda.synchronize()
        self.assertEqual(torch.cuda.max_memory_allocated() - before, y.nbytes)
        self.assertEqual([event.name for event in profile.events() if "memcpy" in event.name.lower()], [])
        self.assertTrue(torch.equal(y, x.relu()))

    def test_two_streams_do_not_share_a_workspace(self):
        x, w, exact = problem()
        x, w, streams, results = x.cuda(), w.cuda(), [torch.cuda.Stream(), torch.cuda.Stream()], []
        torch.cuda.synchronize()
        with tierdnn.rung("im2col_gemm"):
            for step in range(20):
                with torch.cuda.stream(streams[step % 2]):
                    results.append(tierdnn.convolution(x * (step + 1), w, pad=1))
            self.assertEqual(tierdnn.last_rung(), "im2col_gemm")
        torch.cuda.synchronize()
        for step, y in enumerate(results):
            self.assert_close(y, exact * (step + 1))

    def test_every_tier_takes_arrays_from_either_side(self):
        x, w, exact = problem()
        for tier in (0, 1, 2):
            with tierdnn.tier(tier):
                self.assert_close(tierdnn.convolution(x.cuda(), w.cuda(), pad=1), exact)
                self.assert_close(torch.from_numpy(tierdnn.convolution(x.numpy(), w.numpy(), pad=1)), exact)
        with self.assertRaisesRegex(tierdnn.Error, "w is on the CPU, but the first array is on GPU 0"):
            tierdnn.convolution(x.cuda(), w)

    def test_a_block_reaches_the_backward_passs_thread(self):
        x = torch.randn(2, 3, 8, 8, device="cuda", requires_grad=True)
        with tierdnn.tier(1), tierdnn.trace() as calls:
            T.relu(x).sum().backward()
        self.assertEqual([call["tier"] for call in calls], [1, 1])


@needs_gpu
class Frameworks(TestCase):
    @needs("cupy")
    def test_cupy(self):
        import cupy

        x, w, exact = problem()
        with cupy.cuda.Stream(non_blocking=True):
            x, w = cupy.asarray(x.numpy()), cupy.asarray(w.numpy())
            last = x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
            for images in (x, last, x[::-1].copy()[::-1]):
                y = tierdnn.convolution(images, w, pad=1)
                self.assertIsInstance(y, cupy.ndarray)
                self.assert_close(torch.from_numpy(y.get()), exact)
            self.assertEqual(tierdnn.convolution(x[:0], w).shape, (0, 32, 12, 12))

    @needs("jax")
    def test_jax(self):
        import jax

        x, w, exact = problem()
        for device in (jax.devices("gpu")[0], jax.devices("cpu")[0]):
            images, filters = (jax.device_put(tensor.numpy(), device) for tensor in (x, w))
            first, second = (tierdnn.convolution(images * factor, filters, pad=1) for factor in (1, 2))
            self.assertEqual((isinstance(first, jax.Array), first.device), (True, device))
            self.assert_close(torch.tensor(np.array(first + second)), 3 * exact)
            self.assertAlmostEqual(float(tierdnn.reduce(filters, "max")), w.max().item())
        with self.assertRaisesRegex(tierdnn.Error, "JAX's arrays cannot be"):
            tierdnn.fill(images, 0)

    def test_a_wheel_finds_cublas_where_pytorch_put_it(self):
        import nvidia

        beside = os.path.join(os.path.dirname(tierdnn.__path__[0]), "nvidia")
        if not os.path.exists(beside):
            self.skipTest("the package is not installed beside PyTorch")
        program = "import tierdnn; print(tierdnn.current_device(), open('/proc/self/maps').read())"
        environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
        output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
        self.assertTrue(output.startswith("gpu"))
        for library in ("libcublas", "libcufft"):
            self.assertRegex(output, rf"{os.path.realpath(nvidia.__path__[0])}/\w+/lib/{library}\.so")


@needs_gpu
@unittest.skipUnless(shutil.which("nvcc"), "it needs nvcc")
class OwnCuda(TestCase):
    def test_a_kernel_runs_on_the_gpus_tensors(self):
        source = """
        __global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
        bool applies(const Call&) { return true; }
        void run(const Call& call) { twice<<<1, call["x"].size()>>>(call["x"].data, call["y"].data); }"""
        x = torch.randn(2, 3, 4, 5, device="cuda")
        with tierdnn.use(tierdnn.Kernel(source, "activation_forward")):
            self.assertTrue(torch.equal(T.relu(x), 2 * x))
            with self.assertRaisesRegex(tierdnn.Error, "the rung mine failed"):  # Too many threads for a block.
                T.relu(x.repeat(20, 1, 1, 1))

    def test_a_program_runs_there(self):
        source = """
        #include <cstdio>
        __global__ void print() { printf("%d", warpSize); }
        int main() {
          cudaDeviceProp gpu;
          cudaGetDeviceProperties(&gpu, 0);
          print<<<1, 1>>>();
          cudaDeviceSynchronize();
          printf(" on %s", gpu.name);
        }"""
        run = tierdnn.run_cuda(source, gpu=True)
        self.assertEqual((run.status, run.output), (0, f"32 on {torch.cuda.get_device_name()}"))


def batch(seed):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(16, 3, 16, 16, generator=generator).cuda(), torch.randint(10, (16,), generator=generator).cuda()


def train(model, seeds):
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    for seed in seeds:
        images, labels = batch(seed)
        optimiser.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimiser.step()
    return torch.cat([parameter.detach().flatten() for parameter in model.parameters()])


def train_as_one_of_two(rank, folder):
    # NCCL wants a GPU for each process.
    torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    models = T.convert(small_network().cuda()), small_network().cuda()
    weights = [train(nn.parallel.DistributedDataParallel(model), range(rank, 8, 2)) for model in models]
    torch.save(weights, f"{folder}/{rank}")
    torch.distributed.destroy_process_group()


@needs_gpu
class Training(TestCase):
    def test_under_torch_compile(self):
        exact = train(small_network().cuda(), range(4))
        found = train(torch.compile(T.convert(small_network().cuda()), fullgraph=True), range(4))
        torch.testing.assert_close(found, exact, rtol=0, atol=1e-4)

    def test_in_two_processes(self):
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.spawn(train_as_one_of_two, (folder,), 2)
            (first, exact), (second, _) = (torch.load(f"{folder}/{rank}") for rank in (0, 1))
        self.assertTrue(torch.equal(first, second))
        torch.testing.assert_close(first, exact, rtol=0, atol=1e-4)

    def test_a_step_in_a_cuda_graph(self):
        theirs = small_network().cuda()
        ours, (images, _) = T.convert(copy.deepcopy(theirs)), batch(0)
        graphed = torch.cuda.make_graphed_callables(ours, (images,))
        ours.load_state_dict(theirs.state_dict())
        torch.testing.assert_close(train(graphed, range(4)), train(theirs, range(4)), rtol=0, atol=1e-4)

    def test_each_replay_draws_a_new_mask(self):
        x, graph = torch.ones(4096, device="cuda"), torch.cuda.CUDAGraph()
        T.dropout(x)
        with torch.cuda.graph(graph):
            y = T.dropout(x)
        graph.replay()
        first = y.clone()
        graph.replay()
        self.assertAlmostEqual((first == y).float().mean().item(), 0.5, delta=0.05)
