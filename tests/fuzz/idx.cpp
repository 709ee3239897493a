/// @file
/// Any bytes as a data set. The first byte is the length of the labels' file, and the images' file follows that.
#include <algorithm>
#include <fstream>
#include <span>

#include <unistd.h>

#include "tests/fuzz/fuzz.hpp"
#include "tools/common/bad_input.hpp"
#include "tools/train/dataset.hpp"

using namespace tierdnn::tools;
namespace fs = std::filesystem;

namespace {

void write(const fs::path& path, std::span<const std::uint8_t> bytes) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
}

/// What training relies on.
void check(const Examples& examples, int classes) {
  const bool complete = examples.pixels.size() == examples.labels.size() * examples.height * examples.width;
  if (!complete || examples.count() == 0 || std::ranges::max(examples.labels) >= classes) std::abort();
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0 || data[0] >= size) return 0;
  const fs::path folder = fs::temp_directory_path() / ("tierdnn-fuzz-" + std::to_string(getpid()));
  fs::create_directory(folder);
  for (const std::string part : {"train", "t10k"}) {
    write(folder / (part + "-labels-idx1-ubyte"), {data + 1, data[0]});
    write(folder / (part + "-images-idx3-ubyte"), {data + 1 + data[0], data + size});
  }
  try {
    const Dataset dataset = read_dataset(folder);
    check(dataset.train, dataset.classes);
  } catch (const BadInput& refusal) {
    if (std::string_view(refusal.what()).find(folder.c_str()) == std::string_view::npos) throw;  // It names the file.
  }
  fs::remove_all(folder);
  return 0;
}
