#!/usr/bin/env python3
"""Times a cuDNN-compatible library beside NVIDIA's cuDNN and PyTorch, on the same GPU in one run."""

import argparse
import collections
import ctypes.util
import math
import pathlib
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable

import torch
import workloads
from abi import Library, Refused

# Hopper's ceilings: the measured half-precision GEMM rate, half of it for TF32, and the data sheet's FP32.
FLOPS = {"fp32-nchw": 67e12, "tf32-nchw": 399e12, "fp16-nhwc": 798e12}
AGREEMENT = {"fp32-nchw": 1e-3, "tf32-nchw": 5e-3, "fp16-nhwc": 2e-2}
CACHE_BYTES = 50e6


def microseconds(run: Callable, copies: list) -> tuple:
    """Returns (GPU time, host time) of one call. Calls queue behind a waiting kernel, so neither hides in the other."""
    for tensors in copies[:2]:
        run(*tensors)
    samples, calls = [], max(8, len(copies))
    for _ in range(3):
        start, stop = torch.cuda.Event(True), torch.cuda.Event(True)
        torch.cuda._sleep(400_000 * calls)
        start.record()
        began = time.perf_counter()
        for call in range(calls):
            run(*copies[call % len(copies)])
        host = time.perf_counter() - began
        stop.record()
        stop.synchronize()
        samples.append((start.elapsed_time(stop) * 1e3 / calls, host * 1e6 / calls))
    return sorted(samples)[1]


def through(lib: Library, work: workloads.Workload, copies: list, before: torch.Tensor) -> tuple:
    """Returns (GPU time, host time, result) of the library's fastest way, or infinite times if it refuses."""
    best: tuple = (math.inf, math.inf, None)
    try:
        prepared = work.with_library(lib, copies[0])
    except (Refused, AttributeError):
        return best
    for prepare in prepared if isinstance(prepared, list) else [lambda: prepared]:
        try:
            run = prepare()
            copies[0][-1].copy_(before)
            run(*copies[0])
            result = copies[0][-1].to(torch.float32, copy=True)
            best = min(best, (*microseconds(run, copies), result), key=lambda entry: entry[0])
        except (Refused, AttributeError):
            continue
    return best


def measure(library: str | None, earlier: str | None, cudnn: str, works: Iterable) -> bool:
    torch.backends.cudnn.benchmark = True
    # cuDNN's Find often misranks its algorithms, so it gets three tries; the library under test is held to its first.
    peer, ours = Library(cudnn, find_results_timed=3), Library(library) if library else None
    old = Library(earlier) if earlier else None
    ratios, changes, sound = collections.defaultdict(list), collections.defaultdict(list), True
    bytes_per_second = 2e9 / microseconds(torch.Tensor.copy_, [[workloads.scratch(10**9) for _ in "ab"]])[0] * 1e6
    print(
        f"# {torch.cuda.get_device_name()}, cuDNN {peer.dll.cudnnGetVersion()}, PyTorch {torch.__version__}, copy at {bytes_per_second / 1e12:.2f} TB/s; times in microseconds"
    )
    print(
        "group,problem,library,cudnn,pytorch,limit,library_host,cudnn_host,speedup_over_best_peer"
        + ",before" * bool(old)
    )
    for work in works:
        torch.backends.cudnn.allow_tf32 = work.mode != "fp32-nchw"
        copies = [work.tensors()]
        moved = sum(tensor.nbytes for tensor in (work.moved or list)(copies[0]))
        copies += [[tensor.clone() for tensor in copies[0]] for _ in range(min(15, int(3 * CACHE_BYTES // moved)))]
        before = copies[0][-1].clone()
        theirs, their_host, expected = through(peer, work, copies, before)
        mine, my_host, result = through(ours, work, copies, before) if ours else (theirs, their_host, expected)
        if (
            work.compared
            and expected is not None
            and result is not None
            and not (result - expected).norm() <= AGREEMENT[work.mode] * expected.norm()
        ):
            print(f"# WRONG RESULT: {work.group} {work.name}")
            mine = math.inf
        earlier_times = [through(old, work, copies, before)[0]] if old else []
        changes[work.group] += [mine / value for value in earlier_times]
        pytorch = microseconds(work.with_torch, copies)[0] if work.with_torch else math.inf
        limit = 1e6 * max(moved / bytes_per_second, work.flops / FLOPS[work.mode])
        best = min(theirs, pytorch)
        sound &= math.isfinite(mine)
        ratios[work.group].append((max(best / mine, 1e-3), max(limit / mine, 1e-3), limit / best))
        print(
            work.group,
            work.name,
            *(f"{value:.1f}" for value in (mine, theirs, pytorch, limit, my_host, their_host)),
            f"{best / mine:.2f}",
            *(f"{value:.1f}" for value in earlier_times),
            sep=",",
            flush=True,
        )
    for group, rows in ratios.items():
        speedup, share, peer_share = (statistics.geometric_mean(column) for column in zip(*rows))
        print(
            f"# {group}: {speedup:.2f}x the best peer (worst {min(rows)[0]:.2f}x), {share:.0%} of the limit (best peer {peer_share:.0%})"
        )
        if old:
            change = statistics.geometric_mean(changes[group])
            print(f"# {group}: {change:.3f} times as long as before (worst {max(changes[group]):.2f})")
    return sound and bool(ratios)


def find_cudnn() -> str | None:
    bundled = pathlib.Path(torch.__file__).parents[1] / "nvidia/cudnn/lib/libcudnn.so.9"
    return str(bundled) if bundled.exists() else ctypes.util.find_library("cudnn")


def main(works: Callable = workloads.everything) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", help="leave out to time the peers alone")
    parser.add_argument("--before", metavar="LIBRARY", help="an earlier build, to time in the same run")
    parser.add_argument("--cudnn", default=find_cudnn())
    parser.add_argument("--only", default="", metavar="REGEX", help="time the problems whose 'group,problem' matches")
    arguments = parser.parse_args()
    chosen = (work for work in works() if re.search(arguments.only, f"{work.group},{work.name}"))
    return 0 if measure(arguments.library, arguments.before, arguments.cudnn, chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
