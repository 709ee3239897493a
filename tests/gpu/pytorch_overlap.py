"""Models give the same results on eight streams, and in two graphs replayed at once, as they do in turn."""

import copy
import itertools
import sys

try:
    import torch
    import torchvision
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)


def without_classifier(resnet):
    """PyTorch's own matrix products share one workspace between graphs that were captured on one stream."""
    resnet.fc = torch.nn.Identity()
    return resnet


MODELS = {
    "resnet18": (lambda: without_classifier(torchvision.models.resnet18()), (4, 3, 96, 96)),
    "resnet50": (lambda: without_classifier(torchvision.models.resnet50()), (2, 3, 64, 64)),
    "batch norm": (lambda: torch.nn.BatchNorm2d(4), (32, 4, 96, 96)),
    "lstm": (lambda: torch.nn.LSTM(512, 512), (8, 8, 512)),
    "gru": (lambda: torch.nn.GRU(64, 256, num_layers=2), (20, 4, 64)),
}


def job_for(model, shape, dtype):
    """A training step on a model and a batch of its own, which returns the output and every gradient."""
    model = copy.deepcopy(model).to("cuda", dtype)
    x = torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True)

    def step():
        y = model(x)
        y = y[0] if isinstance(y, tuple) else y
        return [y.detach(), *torch.autograd.grad(y.float().sin().mean(), [x, *model.parameters()])]

    return step


def together(starts):
    """Queues each function on a stream of its own, behind one gate."""
    gate, results = torch.cuda.Event(), []
    torch.cuda._sleep(200_000_000)
    gate.record()
    for start in starts:
        with torch.cuda.stream(torch.cuda.Stream()):
            gate.wait()
            results.append(start())
    torch.cuda.synchronize()
    return results


def captured(job):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = job()
    return lambda: (graph.replay(), results)[1]


def count_wrong(results, expected):
    return sum(not all(map(torch.equal, got, wanted)) for got, wanted in zip(results, expected))


failures = 0
for (name, (make, shape)), dtype in itertools.product(MODELS.items(), (torch.float, torch.half)):
    torch.manual_seed(1)
    model = make()
    jobs = [job_for(model, shape, dtype) for _ in range(8)]
    with torch.cuda.stream(torch.cuda.Stream()):  # A capture may not depend on the default stream's autograd nodes.
        torch.cuda.synchronize()
        in_turn = [job() for job in jobs]
        torch.cuda.synchronize()
    assert all(tensor.isfinite().all() for tensor in in_turn[0])
    on_streams = sum(count_wrong(together(jobs), in_turn) for _ in range(2))
    graphs = [captured(job) for job in jobs[:2]]
    in_graphs = sum(count_wrong(together(graphs), in_turn) for _ in range(4))
    print(f"{name}, {dtype}: {on_streams} of 16 differ on streams, and {in_graphs} of 8 in graphs", flush=True)
    failures += on_streams + in_graphs
sys.exit(failures > 0)
