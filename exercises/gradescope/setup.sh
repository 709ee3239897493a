#!/usr/bin/env bash
# Gradescope runs this once, to make the autograder's image. It needs Ubuntu 22.04 or Debian 12, or later.
set -euo pipefail
cd "${AUTOGRADER:-/autograder}/source/tierdnn"

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq --no-install-recommends g++-12 cmake ninja-build python3-numpy libboost-context-dev libcli11-dev \
  libfmt-dev nlohmann-json3-dev zlib1g-dev librandom123-dev

# Tier 0 only judges small cases here, so the build is made quick rather than the library.
cmake -S . -B build -G Ninja -DCMAKE_C_COMPILER=gcc-12 -DCMAKE_CXX_COMPILER=g++-12 -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
  -DTIERDNN_CUDA=OFF -DTIERDNN_TESTS=OFF
cmake --build build --target tierdnn_labs --parallel "$(nproc)"
