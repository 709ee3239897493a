#!/usr/bin/env python3
"""Cuts the subset in fashion-mnist/ from the whole of Fashion-MNIST: the first images of each part."""

import argparse
import gzip
import math
import pathlib
import struct

COUNTS = {"train": 3200, "t10k": 1000}


def first_items(idx: bytes, count: int) -> bytes:
    rank = idx[3]
    _, *item_dims = struct.unpack_from(f">{rank}I", idx, 4)
    data = idx[4 + 4 * rank :][: count * math.prod(item_dims)]
    return idx[:4] + struct.pack(f">{rank}I", count, *item_dims) + data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("whole", type=pathlib.Path, help="the folder of the four gzipped IDX files")
    whole = parser.parse_args().whole
    for part, count in COUNTS.items():
        for name in (f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz"):
            subset = first_items(gzip.decompress((whole / name).read_bytes()), count)
            (pathlib.Path(__file__).parent / "fashion-mnist" / name).write_bytes(gzip.compress(subset, mtime=0))


if __name__ == "__main__":
    main()
