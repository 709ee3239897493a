"""Names what is in a photograph with a pretrained ResNet-18, on PyTorch and then on each of TierDNN's tiers.

It needs no GPU: pip install timm, then python resnet18.py PHOTO.jpg. It exits with 1 if a tier disagrees with PyTorch.
"""

import argparse
import sys
import time

import timm
import torch
from PIL import Image, ImageOps

import tierdnn
import tierdnn.torch

TOLERANCE = 1e-4  # On logits of about 10, after twenty layers of float sums.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph")
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="any of timm's ImageNet classifiers")
    parser.add_argument("--size", type=int, help="the side to shrink it to; less is quicker (default: the model's)")
    parser.add_argument("--tier", type=int, choices=range(3), nargs="+", default=range(3))
    arguments = parser.parse_args()
    try:
        photograph = ImageOps.exif_transpose(Image.open(arguments.photograph)).convert("RGB")
    except OSError as error:
        parser.error(f"{arguments.photograph} cannot be read as a picture: {error}")

    model = timm.create_model(f"hf-hub:{arguments.model}", pretrained=True).eval().requires_grad_(False)
    size = {"input_size": (3, arguments.size, arguments.size)} if arguments.size else {}
    x = timm.data.create_transform(**timm.data.resolve_model_data_config(model, size))(photograph)[None]

    expected = model(x)[0]
    top_five, names = expected.topk(5).indices, timm.data.ImageNetInfo()
    for index in top_five.tolist():
        print(f"{expected.softmax(0)[index]:6.1%}  {names.index_to_description(index)}")

    tierdnn.torch.convert(model)
    all_agree = True
    for tier in arguments.tier:
        start = time.perf_counter()
        with tierdnn.tier(tier), tierdnn.trace() as calls:
            logits = model(x)[0]
        seconds, difference = time.perf_counter() - start, (logits - expected).abs().max().item()
        same = torch.equal(logits.topk(5).indices, top_five)
        print(
            f"tier {tier}, {calls[0]['runs_on']}: {len(calls)} calls in {seconds:.1f} s, "
            f"{'the same' if same else 'ANOTHER'} top five, logits within {difference:.1e} of PyTorch's",
            flush=True,
        )
        all_agree &= same and difference <= TOLERANCE
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
