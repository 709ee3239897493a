"""Trains on seeded random data, and prints the losses and a step's time as JSON. It knows nothing of TierDNN."""

import argparse
import json
import statistics
import time

import torch
import torchvision


class LstmClassifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(input_size=32, hidden_size=128, num_layers=2, batch_first=True)
        self.scores = torch.nn.Linear(128, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.scores(self.lstm(x)[0][:, -1])


def train(options: argparse.Namespace, model_name: str, precision: str) -> dict[str, object]:
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32 = precision != "float"
    if model_name == "lstm":
        model, x = LstmClassifier(), torch.randn(options.batch, options.size, 32)
    else:
        model = torchvision.models.get_model(model_name, num_classes=10)
        x = torch.randn(options.batch, 3, options.size, options.size)
    layout = torch.channels_last if precision == "half" and model_name != "lstm" else torch.preserve_format
    model = model.to("cuda", memory_format=layout)
    x, labels = x.to("cuda", memory_format=layout), torch.randint(10, (options.batch,)).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5 if model_name == "lstm" else 0.002, momentum=0.5)

    losses, seconds = [], []
    for _ in range(options.steps):
        start = time.perf_counter()
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.half, enabled=precision == "half"):
            loss = torch.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())  # This waits for the whole step.
        seconds.append(time.perf_counter() - start)
    return {"model": model_name, "precision": precision, "step_ms": 1e3 * statistics.median(seconds), "losses": losses}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", default=["resnet18", "lstm"], help="lstm, or one of torchvision's")
    parser.add_argument("--precision", nargs="+", default=["float", "half"], choices=["float", "tf32", "half"])
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--size", type=int, default=64, help="an image's side, or a sequence's length")
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--benchmark", action="store_true", help="let PyTorch time the algorithms")
    arguments = parser.parse_args()
    torch.backends.cudnn.benchmark = arguments.benchmark
    for name in arguments.model:
        for wanted in arguments.precision:
            print(json.dumps(train(arguments, name, wanted)), flush=True)
