/// @file
/// What the library prints on standard error.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include <unistd.h>

namespace tierdnn::tests {

inline std::string errors_printed_by(const std::function<void()>& work) {
  const auto put_back = [original = dup(STDERR_FILENO)](std::FILE* file) {
    dup2(original, STDERR_FILENO);
    close(original);
    std::fclose(file);
  };
  const std::unique_ptr<std::FILE, decltype(put_back)> file(std::tmpfile(), put_back);
  dup2(fileno(file.get()), STDERR_FILENO);
  work();
  std::string text(lseek(STDERR_FILENO, 0, SEEK_CUR), '\0');
  text.resize(pread(STDERR_FILENO, text.data(), text.size(), 0));
  return text;
}

}  // namespace tierdnn::tests
