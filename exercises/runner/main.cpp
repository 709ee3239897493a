/// @file
/// Makes the calls that checker/child.py asks for, on the socket whose number is the only argument.
/// For a debugger, `--replay FILE` takes the requests from a file.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "exercises/runner/function.hpp"
#include "exercises/runner/runner.hpp"

namespace lab {
namespace {

std::FILE *from_checker, *to_checker;

std::string receive() {
  std::uint64_t length = 0;
  if (std::fread(&length, sizeof(length), 1, from_checker) != 1) std::_Exit(0);
  std::string field(length, '\0');
  if (std::fread(field.data(), 1, length, from_checker) != length) std::_Exit(0);
  return field;
}

void send(std::string_view field) {
  const std::uint64_t length = field.size();
  std::fwrite(&length, sizeof(length), 1, to_checker);
  std::fwrite(field.data(), 1, length, to_checker);
}

void send(std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) send(field);
}

const Function& function_named(const std::string& name) {
  const Function* function = Function::first;
  while (function && function->name != name) function = function->next;
  if (!function) throw Fault{"exception", name + " was not found: the file must include its lab's interface.cuh"};
  return *function;
}

/// Such as "i4 u1 u4".
std::string types_of(const Function& function) {
  std::string text;
  for (const Type* type = function.types; type->kind != 0; ++type)
    text += type->kind + std::to_string(type->bytes) + ' ';
  return text;
}

Mode mode_named(const std::string& name) {
  if (name == "check") return Mode::check;
  return name == "count" ? Mode::count : name == "skim" ? Mode::skim : name == "trace" ? Mode::trace : Mode::time;
}

void serve_one_call() {
  const std::string name = receive(), mode = receive();
  if (mode == "types") {
    const std::string types = types_of(function_named(name));
    send({"", "", types});
    return;
  }
  const Settings settings{mode_named(mode), std::stoi(receive()), std::stoi(receive()), &calls_library != nullptr};
  const std::size_t count = std::stoul(receive());
  std::vector<std::string> values(count);
  std::vector<Buffer> buffers;
  buffers.reserve(count);  // So that the pointers below stay valid.
  std::vector<const void*> addresses;
  std::vector<std::size_t> sizes;
  for (std::string& value : values) {
    const std::string role = receive(), label = receive();
    value = receive();
    if (role == "value") {
      addresses.push_back(value.data());
      sizes.push_back(value.size());
    } else {
      const bool is_hollow = role.starts_with("hollow");
      const std::size_t bytes = is_hollow ? std::stoul(value) : value.size();
      std::string pattern = is_hollow ? receive() : "";
      buffers.push_back(
          {label, is_hollow ? "" : std::move(value), bytes, role.ends_with("output"), std::move(pattern)});
      addresses.push_back(&buffers.back().on_device);
      sizes.push_back(sizeof(void*));
    }
  }

  const Function& function = function_named(name);
  const Measurements measured = run(settings, buffers, [&] {
    if (!function.call({addresses.data(), sizes.data(), count}))
      throw Fault{"exception", "lab.py's arguments do not fit the parameters of " + name};
  });
  const std::string seconds = std::to_string(1e9 * measured.seconds) + "e-9";
  send({unset_reads(), "", measured.profile, measured.spread, measured.footprints, seconds});
  for (const Buffer& buffer : buffers) {
    if (buffer.written && !buffer.is_hollow()) send(std::string_view(buffer.contents));
  }
}

}  // namespace

void end_with(std::string_view kind, std::string_view report, std::string_view calls) {
  send({unset_reads(), kind, report, calls, "-1", "0"});
  std::fflush(to_checker);
  std::_Exit(1);
}

}  // namespace lab

int main(int argc, char** argv) {
  using namespace lab;
  if (argc != 2 && argc != 3) return 2;
  from_checker = argc == 3 ? std::fopen(argv[2], "r") : fdopen(std::atoi(argv[1]), "r");
  to_checker = argc == 3 ? std::fopen("/dev/null", "w") : fdopen(std::atoi(argv[1]), "w");
  if (!from_checker || !to_checker) return 2;
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // What a student prints must survive a crash.
  while (true) {
    try {
      serve_one_call();
    } catch (const Fault& fault) {
      send({unset_reads(), fault.kind, fault.report, fault.file, std::to_string(fault.line),
            std::to_string(fault.barriers)});
    }
    std::fflush(to_checker);
  }
}
