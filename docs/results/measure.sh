#!/usr/bin/env bash
# Measures every problem that the book charts. It needs a GPU, with NVIDIA's libcudnn.so.9 on the library path.
set -euo pipefail
cd "$(dirname "$0")/../.."

mapfile -t problems < <(find docs -name '*.md' -exec awk '/^```$/ { chart = 0 } chart; /^```\{(ladder|roofline)\}/ { chart = 1 }' {} + | sort -u)
report=$(build/bin/tierdnn bench --json "${problems[@]}")
echo "$report" >docs/results/h100.json
