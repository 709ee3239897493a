/// @file
/// `simt_rewrite IN.cu OUT.cu`: the front end by itself, for the build and for the labs. It leaves headers as they are.
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "simt/front_end/rewrite.hpp"

int main(int argc, char** argv) {
  const auto fail = [](const char* file) {
    std::fprintf(stderr, "%s: %s\n", file, std::strerror(errno));
    return 1;
  };
  if (argc != 3) {
    std::fputs("usage: simt_rewrite IN.cu OUT.cu\n", stderr);
    return 2;
  }
  const std::ifstream in(argv[1], std::ios::binary);
  if (!in) return fail(argv[1]);
  std::ostringstream read;
  read << in.rdbuf();
  std::string source = read.str();
  if (source.starts_with("\xEF\xBB\xBF")) source.erase(0, 3);  // A byte-order mark is allowed only at the very start.

  std::ofstream out(argv[2], std::ios::binary);
  out << "#include \"simt/emulator/rewritten.hpp\"\n#line 1 " << std::quoted(argv[1]) << '\n'
      << simt::front_end::rewrite(source) << std::flush;
  return out ? 0 : fail(argv[2]);
}
