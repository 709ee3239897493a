#!/usr/bin/env bash
# Measures every problem that the book charts. It needs a GPU, with NVIDIA's libcudnn.so.9 on the library path.
set -euo pipefail
cd "$(dirname "$0")/../.."

mapfile -t problems < <(find docs -name '*.md' -exec awk '/^```$/ { chart = 0 } chart; /^```\{(ladder|roofline)\}/ { chart = 1 }' {} + | sort -u)
report=$(build/bin/tierdnn bench --reference 1 --json "${problems[@]}")
echo "$report" >docs/results/h100.json

# The README's chart. This needs the packages of docs/requirements.txt.
python3 docs/_extensions/charts.py "conv_forward x=32,128,28,28 k=128 r=3,3 pad=1,1 type=half layout=nhwc" docs/figures/ladder.svg
