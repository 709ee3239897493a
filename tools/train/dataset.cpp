#include "tools/train/dataset.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string>

#include <fmt/ranges.h>
#include <zlib.h>

#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<std::uint8_t>;

/// An IDX file is the bytes 0, 0, 8 (for "unsigned byte") and its rank, then a big-endian size for each axis, then the
/// data.
class IdxFile {
 public:
  /// zlib reads a file that is not gzipped as it stands.
  IdxFile(const fs::path& path, std::uint8_t rank) : name(path.string()), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) reject("{} cannot be opened: {}", name, std::strerror(errno));
    const Bytes magic = read(4, "its header");
    if (magic != Bytes{0, 0, 8, rank}) {
      reject("{} is not an IDX file of {}: it starts with {:02x}, not 00 00 08 {:02x}", name,
             rank == 1 ? "labels" : "images", fmt::join(magic, " "), rank);
    }

    double bytes = 1;
    for (int axis = 0; axis < rank; ++axis) {
      const Bytes digits = read(4, "its header");
      dims.push_back(std::int64_t{digits[0]} << 24 | digits[1] << 16 | digits[2] << 8 | digits[3]);
      bytes *= static_cast<double>(dims.back());
    }
    const std::string promise = fmt::format("the {} values that its header promises", fmt::join(dims, "x"));
    if (bytes == 0) reject("{} is empty: its header gives the sizes {}", name, fmt::join(dims, "x"));
    if (bytes > 1 << 30) reject("{}: {} are past the limit of 1 GiB", name, promise);

    data = read(static_cast<unsigned>(bytes), promise);
    if (gzgetc(file_.get()) != -1) reject("{} goes on after {}", name, promise);
    check_gzip();
  }

  std::string name;
  std::vector<std::int64_t> dims;
  Bytes data;

 private:
  /// In pieces, so that a header cannot claim memory that its file does not fill.
  Bytes read(unsigned count, const std::string& what) {
    Bytes bytes;
    for (unsigned had = 0; had < count; had = bytes.size()) {
      const unsigned piece = std::min(count - had, 1U << 20);
      bytes.resize(had + piece);
      const int got = gzread(file_.get(), &bytes[had], piece);
      check_gzip();
      if (got != static_cast<int>(piece)) {
        reject("{} is truncated: it has {} of the {} bytes of {}", name, had + got, count, what);
      }
    }
    return bytes;
  }

  void check_gzip() const {
    int error = Z_OK;
    const char* message = gzerror(file_.get(), &error);  // It starts with the file's name.
    if (error == Z_BUF_ERROR) reject("{} is truncated: its gzip stream ends early", name);
    if (error != Z_OK) reject("damaged or unreadable file {}", message);
  }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

IdxFile open(const fs::path& folder, const std::string& stem, std::uint8_t rank) {
  for (const char* separator : {"-", "."}) {
    for (const char* extension : {"", ".gz"}) {
      const fs::path path = folder / fmt::format("{}{}idx{}-ubyte{}", stem, separator, rank, extension);
      if (is_regular_file(path)) return {path, rank};
    }
  }
  reject("{0} has no {1}-idx{2}-ubyte or {1}.idx{2}-ubyte, with or without .gz", folder.string(), stem, rank);
}

Examples pair_up(IdxFile& images, IdxFile labels) {
  if (images.dims[0] != labels.dims[0]) {
    reject("{} has {} images, but {} has {} labels", images.name, images.dims[0], labels.name, labels.dims[0]);
  }
  return {static_cast<int>(images.dims[1]), static_cast<int>(images.dims[2]), std::move(images.data),
          std::move(labels.data)};
}

}  // namespace

Dataset read_dataset(const fs::path& folder) {
  if (!is_directory(folder)) reject("{} is not a folder", folder.string());
  IdxFile train_images = open(folder, "train-images", 3);
  IdxFile test_images = open(folder, "t10k-images", 3);
  Examples train = pair_up(train_images, open(folder, "train-labels", 1));
  Examples test = pair_up(test_images, open(folder, "t10k-labels", 1));
  if (train.height != test.height || train.width != test.width) {
    reject("{} has images of {}x{}, but {} of {}x{}", train_images.name, train.height, train.width, test_images.name,
           test.height, test.width);
  }
  const int classes = 1 + std::max(std::ranges::max(train.labels), std::ranges::max(test.labels));
  return {std::move(train), std::move(test), classes};
}

}  // namespace tierdnn::tools
