#include "simt/emulator/saved_memory.hpp"

#include <algorithm>
#include <span>

#include <link.h>

namespace simt::emulator {

void SavedMemory::save(void* start, std::size_t bytes) {
  auto* first = static_cast<std::byte*>(start);
  pieces_.emplace_back(first, std::vector(first, first + bytes));
}

void SavedMemory::save_thread_locals() {
  const auto save_first = [](dl_phdr_info* program, std::size_t, void* self) {
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      if (segment.p_type == PT_TLS) static_cast<SavedMemory*>(self)->save(program->dlpi_tls_data, segment.p_memsz);
    }
    return 1;  // Its libraries would follow.
  };
  dl_iterate_phdr(save_first, this);
}

void SavedMemory::restore() const {
  for (const auto& [start, bytes] : pieces_) std::ranges::copy(bytes, start);
}

}  // namespace simt::emulator
