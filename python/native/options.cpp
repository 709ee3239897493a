/// @file
/// From Python's values to the C++ interface's options.
#include "python/native/bindings.hpp"

namespace tierdnn::python {
namespace {

[[noreturn]] void refuse_option(const char* option, nb::handle given, const char* wanted) {
  detail::refuse(std::string(option) + " is " + nb::repr(given).c_str() + ", but must be " + wanted);
}

}  // namespace

std::string text_of(nb::handle given) { return nb::str(given).c_str(); }

bool is_true(nb::handle given) {
  const int truth = PyObject_IsTrue(given.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

Shape numbers_of(nb::handle given, const char* option) {
  int number = 0;
  const bool is_sequence = nb::isinstance<nb::tuple>(given) || nb::isinstance<nb::list>(given);
  if (!is_sequence && nb::try_cast(given, number)) return {number};
  std::vector<int> numbers;
  if (!nb::try_cast(given, numbers)) refuse_option(option, given, "a whole number below 2^31, or a sequence of them");
  return Shape(numbers);
}

Shape numbers_of(nb::handle given, const char* option, int axes) {
  return per_axis(given, option).for_axes(axes, option);
}

PerAxis per_axis(nb::handle given, const char* option) {
  const Shape n = numbers_of(given, option);
  switch (n.rank()) {
    case 1: return n[0];
    case 2: return {n[0], n[1]};
    case 3: return {n[0], n[1], n[2]};
    default: refuse_option(option, given, "one number, or one for each of up to three spatial axes");
  }
}

int axis_of(int given, const Shape& shape) {
  if (given < -shape.rank() || given >= shape.rank()) {
    detail::refuse("there is no axis " + std::to_string(given) + " in an array of " + to_string(shape));
  }
  return given < 0 ? given + shape.rank() : given;
}

Activation activation_of(nb::handle given) {
  Activation f;
  std::string_view name;
  const bool is_pair = nb::isinstance<nb::tuple>(given) && nb::len(given) == 2;
  if (is_pair ? !nb::try_cast(given[0], name) || !nb::try_cast(given[1], f.coefficient) : !nb::try_cast(given, name)) {
    refuse_option("the activation", given, "a name, or a name and a coefficient");
  }
  f.function =
      choose<Function>("the activation", name,
                       {"sigmoid", "relu", "tanh", "clipped_relu", "elu", "identity", "swish", "gelu", "gelu_tanh"});
  return f;
}

const char* name_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT: return "float32";
    case CUDNN_DATA_DOUBLE: return "float64";
    case CUDNN_DATA_HALF: return "float16";
    case CUDNN_DATA_BFLOAT16: return "bfloat16";
    case CUDNN_DATA_INT8: return "int8";
    case CUDNN_DATA_INT32: return "int32";
    default: return "uint8";
  }
}

cudnnDataType_t type_named(const std::optional<std::string_view>& name, cudnnDataType_t otherwise) {
  if (!name) return otherwise;
  constexpr std::array types{CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16,
                             CUDNN_DATA_INT8,  CUDNN_DATA_UINT8,  CUDNN_DATA_INT32};
  return types[choose("dtype", *name, {"float32", "float64", "float16", "bfloat16", "int8", "uint8", "int32"})];
}

}  // namespace tierdnn::python
