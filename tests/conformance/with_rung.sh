#!/usr/bin/env bash
# with_rung.sh RUNG COMMAND...: runs the command with the rung forced, and fails unless the trace shows that it ran.
set -euo pipefail
export TIERDNN_RUNG=$1
TIERDNN_TRACE=$(mktemp)
export TIERDNN_TRACE
trap 'rm -f "$TIERDNN_TRACE"' EXIT

"${@:2}"
ran=$(grep -c "| $1 |" "$TIERDNN_TRACE" || true)
echo "$1 ran $ran of $(wc -l < "$TIERDNN_TRACE") calls"
if ((ran == 0)) && grep -q "| $1 declined: it needs a " "$TIERDNN_TRACE"; then
  exit 77 # This device lacks its instructions, which CTest reports as skipped.
fi
((ran > 0))
