#!/usr/bin/env bash
# sanitize.sh TOOL [PATTERN]: runs the rungs on the lines of tests/problems under compute-sanitizer's memcheck or
# racecheck. PATTERN picks among the pairs, which read "problem | rung".
set -euo pipefail
cd "$(dirname "$0")/.."

tool=${1:?name a tool: memcheck or racecheck}
program=../build/bin/every_rung
pairs=../build/every_rung.txt
export TIERDNN_DEVICE=gpu

if [ ! -s $pairs ] || [ -n "$(find problems $program ../build/lib/libtierdnn_gpu.so -newer $pairs)" ]; then
  $program --test-case=list --minimal >$pairs.new
  mv $pairs.new $pairs
fi

shares=$(mktemp -d)
trap 'rm -r "$shares"' EXIT
# racecheck is as slow as the emulator, so it is spared the same pairs.
if [ "$tool" = racecheck ]; then grep -v '| spared$' $pairs; else cat $pairs; fi |
  grep -E "${2:-}" | split --elide-empty-files --number="r/${JOBS:-$(nproc)}" - "$shares/"

# No --kernel-name: racecheck crashes in some of cuBLAS's kernels if it is told to leave them out.
processes=()
for share in "$shares"/*; do
  compute-sanitizer --tool "$tool" --error-exitcode 1 $program --test-case=run --minimal <"$share" &
  processes+=($!)
done
status=0
for process in "${processes[@]}"; do wait "$process" || status=1; done
exit $status
