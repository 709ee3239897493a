/// @file
/// Makes the calls that checker/child.py asks for, on the socket whose number is the only argument.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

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

void send(const std::string& field) {
  const std::uint64_t length = field.size();
  std::fwrite(&length, sizeof(length), 1, to_checker);
  std::fwrite(field.data(), 1, length, to_checker);
}

void call_by_name(const std::string& name, const Arguments& arguments) {
  const Function* function = Function::first;
  while (function && function->name != name) function = function->next;
  if (!function) throw std::runtime_error(name + " was not found: the file must include its lab's interface.cuh");
  if (!function->call(arguments)) throw std::runtime_error("lab.py's arguments do not fit the parameters of " + name);
}

void serve_one_call() {
  const std::string name = receive(), mode = receive();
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
      addresses.push_back(&buffers.emplace_back(Buffer{label, std::move(value), role == "output"}).on_device);
      sizes.push_back(sizeof(void*));
    }
  }

  const auto work = [&] { call_by_name(name, {addresses.data(), sizes.data(), count}); };
  const Mode chosen = mode == "check" ? Mode::check : mode == "count" ? Mode::count : Mode::time;
  const Measurements measured = run(chosen, buffers, work, &calls_library != nullptr);
  for (const std::string& field : {std::string(), measured.profile, std::to_string(1e9 * measured.seconds) + "e-9"})
    send(field);
  for (const Buffer& buffer : buffers) {
    if (buffer.written) send(buffer.contents);
  }
}

void send(const Fault& fault) {
  for (const std::string& field :
       {fault.kind, fault.report, fault.file, std::to_string(fault.line), std::to_string(fault.barriers)})
    send(field);
}

}  // namespace
}  // namespace lab

int main(int argc, char** argv) {
  using namespace lab;
  if (argc != 2) return 2;
  from_checker = fdopen(std::atoi(argv[1]), "r");
  to_checker = fdopen(std::atoi(argv[1]), "w");
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // What a student prints must survive a crash.
  while (true) {
    try {
      serve_one_call();
    } catch (const Fault& fault) {
      send(fault);
    } catch (const std::exception& error) {
      send(Fault{"exception", error.what()});
    }
    std::fflush(to_checker);
  }
}
