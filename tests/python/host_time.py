"""The host's time for one call from Python on a GPU, beside PyTorch's own. The tensors are small, so no queue fills."""

import functools
import statistics
import time

import torch
import torch.nn.functional as F

import tierdnn
import tierdnn.torch as T


def microseconds(call, calls=200):
    times = []
    for _ in range(15):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        times.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(times)


def main():
    new = functools.partial(torch.randn, device="cuda", dtype=torch.float16)
    x, w = (new(shape).contiguous(memory_format=torch.channels_last) for shape in ((2, 64, 14, 14), (64, 64, 3, 3)))
    a, bias, ones = new(128, 64), new(64), torch.ones(64, device="cuda")
    b = a.T
    rows = {
        "relu": (lambda: tierdnn.activation(x, "relu"), lambda: T.relu(x), lambda: F.relu(x)),
        "softmax": (lambda: tierdnn.softmax(a), lambda: T.softmax(a, -1), lambda: F.softmax(a, -1)),
        "max pooling": (lambda: tierdnn.pooling(x), lambda: T.max_pool2d(x, 2), lambda: F.max_pool2d(x, 2)),
        "matmul": (lambda: tierdnn.matmul(a, b), None, lambda: a @ b),
        "convolution": (
            lambda: tierdnn.convolution(x, w, pad=1),
            lambda: T.conv2d(x, w, padding=1),
            lambda: F.conv2d(x, w, padding=1),
        ),
        "convolution and bias": (
            lambda: tierdnn.convolution(x, w, bias, pad=1),
            lambda: T.conv2d(x, w, bias, padding=1),
            lambda: F.conv2d(x, w, bias, padding=1),
        ),
        "filter's gradient": (
            lambda: tierdnn.convolution_backward_filter(x, x, (64, 64, 3, 3), pad=1),
            None,
            lambda: torch.nn.grad.conv2d_weight(x, (64, 64, 3, 3), x, padding=1),
        ),
        "batch norm, training": (
            lambda: tierdnn.batch_norm(x, ones, ones),
            lambda: T.batch_norm(x, None, None, ones, ones, True),
            lambda: F.batch_norm(x, None, None, ones, ones, True),
        ),
    }
    print(
        f"{torch.cuda.get_device_name()}, microseconds\n{'':22}{'tierdnn':>8}{'tierdnn.torch':>15}{'PyTorch':>9}  rung"
    )
    for name, calls in rows.items():
        plain, operator, theirs = (f"{microseconds(call):.1f}" if call else "" for call in calls)
        print(f"{name:22}{plain:>8}{operator:>15}{theirs:>9}  {tierdnn.last_rung()}")


if __name__ == "__main__":
    main()
