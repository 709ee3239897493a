#!/bin/sh
# Runs a test if the driver sees a GPU. TierDNN itself is not asked, so that a broken GPU build fails instead.
if ! nvidia-smi -L >/dev/null 2>&1; then
  echo "skipped: no GPU"
  exit 77
fi
exec "$@"
