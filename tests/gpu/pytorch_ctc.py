"""PyTorch hands int32 targets to cuDNN. Those calls reach TierDNN, and agree with PyTorch's own loss in double."""

import itertools
import os
import pathlib
import sys
import tempfile

try:
    import torch
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)

FRAMES, CLASSES = 300, 29
TARGET_LENGTHS = [100, 0, 37, 200, 1]


def loss_and_gradient(logits, targets, input_lengths, target_lengths, zero_infinity):
    logits = logits.detach().requires_grad_()
    loss = torch.nn.functional.ctc_loss(
        logits.log_softmax(-1), targets, input_lengths, target_lengths, reduction="none", zero_infinity=zero_infinity
    )
    return loss.detach().cpu().double(), torch.autograd.grad(loss.sum(), logits)[0].cpu().double()


def check(trace):
    torch.manual_seed(0)
    for on_gpu, zero_infinity in itertools.product([False, True], repeat=2):
        logits = 3 * torch.randn(FRAMES, len(TARGET_LENGTHS), CLASSES)
        targets = torch.randint(1, CLASSES, [sum(TARGET_LENGTHS)])
        if zero_infinity:
            targets[137:337] = 5  # With blanks between them, 200 equal labels need more frames than there are.
        # With lengths on the host, PyTorch calls cuDNN only if every sequence has all the frames.
        lengths = [[FRAMES, 20, 150, FRAMES, 1] if on_gpu else [FRAMES] * 5, TARGET_LENGTHS]
        expected = loss_and_gradient(logits.double(), targets, *lengths, zero_infinity)

        calls = trace.read_text().count("ctc x=")
        given = [targets.int(), *lengths]
        if on_gpu:
            given = [torch.as_tensor(each, dtype=torch.int32, device="cuda") for each in given]
        results = loss_and_gradient(logits.cuda(), *given, zero_infinity)
        assert trace.read_text().count("ctc x=") == calls + 1, "the call did not reach TierDNN"
        torch.testing.assert_close(results, expected, rtol=1e-5, atol=2e-5)
        print(f"{on_gpu=}, {zero_infinity=}: the gradient is off by {(results[1] - expected[1]).abs().max():.1e}")


with tempfile.NamedTemporaryFile() as file:
    os.environ["TIERDNN_TRACE"] = file.name
    check(pathlib.Path(file.name))
