/// @file
/// Labelled grey images in the IDX format of MNIST and Fashion-MNIST.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace tierdnn::tools {

struct Examples {
  int height, width;
  std::vector<std::uint8_t> pixels;  ///< Image after image, row after row.
  std::vector<std::uint8_t> labels;

  int count() const { return static_cast<int>(labels.size()); }
};

struct Dataset {
  Examples train, test;
  int classes;
};

/// Reads the four files under their usual names, gzipped or not. Throws BadInput, naming the file and the cause.
Dataset read_dataset(const std::filesystem::path& folder);

}  // namespace tierdnn::tools
