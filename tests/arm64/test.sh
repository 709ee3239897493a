#!/usr/bin/env bash
# Builds the emulator and the checks for ARM64 in build/arm64, and runs their tests under qemu. It needs Debian with
# g++-aarch64-linux-gnu and qemu-user, NumPy, and the host's own library in build/.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$PWD/build/arm64
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

# Three libraries differ by architecture. apt fetches their ARM64 builds with lists of its own, so the system is unchanged.
unpack_libraries() {
  local apt=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$build/apt/lists"
    -o "Dir::Cache=$build/apt" -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)") packages package
  mkdir -p "$build/apt/lists/partial"
  cd "$build/apt"
  apt-get "${apt[@]}" -qq update
  mapfile -t packages < <(apt-cache "${apt[@]}" depends --recurse --important libboost-context-dev libfmt-dev zlib1g-dev |
    grep -E '^(libboost|libfmt|zlib)')
  apt-get "${apt[@]}" -qq download "${packages[@]}"
  for package in *.deb; do dpkg-deb --extract "$package" root; done
  mv root/usr "$build/libraries"
}
[ -d "$build/libraries" ] || (unpack_libraries)

cmake -B "$build" --toolchain "$PWD/tests/arm64/toolchain.cmake" -DCMAKE_PREFIX_PATH="$build/libraries" \
  -DTIERDNN_CUDA=OFF -DTIERDNN_WERROR=ON -DZLIB_USE_STATIC_LIBS=ON --log-level=WARNING
cmake --build "$build" --target simt_checked_tests tierdnn_cuda lab_on_emulator lab_on_unchecked_emulator simt_rewrite
(cd "$build" && qemu-aarch64 bin/simt_checked_tests)
python3 tests/arm64/test_arm64.py
