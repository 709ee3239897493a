#!/usr/bin/env bash
# Tries the oldest tools that docs/installing.md promises: CUDA 12.0, CMake 3.22, Python 3.10 and compute capability 7.0.
# It takes a quick sample, or with --full builds everything and runs the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v micromamba >/dev/null; then
  echo "Skipped the oldest CUDA, CMake and Python: micromamba, which installs them, is not on the path" >&2
  [ -z "${CI:-}" ] # CI must not pass without them.
  exit
fi

tools=$PWD/build/oldest-tools
if [ ! -f "$tools/complete" ]; then
  rm -rf "$tools"
  micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
    cuda-version=12.0 cuda-nvcc-impl libcublas-dev cmake=3.22 python=3.10 numpy
  # Any cuFFT 11.0 serves, whichever release of CUDA 12 it came with.
  micromamba install --quiet --yes --prefix "$tools" --override-channels --channel conda-forge --no-deps \
    libcufft=11.0 libcufft-dev=11.0
  touch "$tools/complete"
fi

"$tools/bin/python" .ci/front_end.py "$tools/bin/nvcc"

# Configures a folder for some GPUs.
configure() {
  "$tools/bin/cmake" -S . -B "$1" -G Ninja -DTIERDNN_CUDA=ON -DCMAKE_CUDA_COMPILER="$tools/bin/nvcc" \
    -DCMAKE_CUDA_ARCHITECTURES="$2" -DPython3_EXECUTABLE="$tools/bin/python" >/dev/null
}

if [ "${1:-}" = --full ]; then
  configure build/oldest '70-real;90'
  ln -sfn "$tools" build/oldest/venv # Where the labs look for their Python.
  "$tools/bin/cmake" --build build/oldest
  "$tools/bin/ctest" --test-dir build/oldest --parallel "$(nproc)" --output-on-failure
  exit
fi

configure build/oldest-sample 70-real
ninja -C build/oldest-sample simt_gpu \
  modules/gpu/CMakeFiles/tierdnn_gpu.dir/__/__/tier2_optimized_cuda/convolution/implicit_gemm/mma_sync.cu.o
# These use the build that `./run.sh test` has left.
export BUILD=$PWD/build CC=${CC:-cc} TIERDNN=$PWD/build/bin/tierdnn TIERDNN_DEVICE=emulator
"$tools/bin/python" tests/dropin/test_run.py
PYTHONPATH=exercises TIERDNN_LAB_BUILD=$BUILD/labs "$tools/bin/python" -m checker list >/dev/null
