/// @file
/// The module tierdnn._native, and its handle. Users call the package's Python functions, which name the arguments.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

std::vector<void (*)(nb::module_&)>& all_bindings() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

void define_handle(nb::module_& module) {
  nb::class_<Handle>(module, "Handle")
      .def(nb::init<>())
      .def_prop_rw("tier", &Handle::tier, &Handle::set_tier)
      .def_prop_rw(
          "device", [](const Handle& handle) { return std::array{"gpu", "emulator", "checked"}[handle.device()]; },
          [](const Handle& handle, std::string_view name) {
            handle.set_device(choose<tierdnnDevice_t>("the device", name, {"gpu", "emulator", "checked"}));
          })
      .def_prop_ro("address", [](const Handle& handle) { return reinterpret_cast<std::uintptr_t>(handle.get()); })
      .def_prop_ro("last_rung", &Handle::last_rung)
      .def("set_rung", &Handle::set_rung)
      .def("set_trace", [](const Handle& handle, const char* where) { check(tierdnnSetTrace(handle, where)); })
      .def("rungs", [](const Handle& handle) {
        nb::list all;
        for (const auto& [operation, name, tier, idea] : handle.rungs()) {
          all.append(nb::make_tuple(operation, tier, name, idea));
        }
        return all;
      });
}

}  // namespace

Bindings::Bindings(void (*define)(nb::module_&)) { all_bindings().push_back(define); }

}  // namespace tierdnn::python

NB_MODULE(_native, module) {
  using namespace tierdnn::python;
  nb::set_leak_warnings(false);  // A thread's handles may outlive the module.
  const nb::exception<tierdnn::Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__module__") = "tierdnn";
  error.attr("__doc__") = "A call that the library refused, or that failed. The message names the cause.";
  module.attr("version") = tierdnnGetVersion();
  module.def("connect", [](nb::object framework_of, nb::object handle_for) {
    Framework::connect(std::move(framework_of));
    Call::connect(std::move(handle_for));
  });
  module.def("check", [](int status) { tierdnn::check(static_cast<cudnnStatus_t>(status)); });
  module.def("current_gpu", &current_gpu);
  define_handle(module);
  for (const auto define : all_bindings()) define(module);
}
