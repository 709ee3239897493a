#include "api/operations/common/operation.hpp"

#include "api/contract/primitives.hpp"

#define DECLARE_OPERATIONS(primitive) Operations primitive##_operations();
#define CALL_OPERATIONS(primitive) primitive##_operations(),

namespace tierdnn {

TIERDNN_FOR_EACH_PRIMITIVE(DECLARE_OPERATIONS)

const Operation* find_operation(std::string_view name) {
  // Never destroyed, since a program's static destructors may still call the library.
  static const auto& primitives = *new std::vector<Operations>{TIERDNN_FOR_EACH_PRIMITIVE(CALL_OPERATIONS)};
  for (const Operations& operations : primitives) {
    for (const Operation& operation : operations) {
      if (operation.name == name) return &operation;
    }
  }
  return nullptr;
}

}  // namespace tierdnn
