#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {

BadInput::BadInput(fmt::string_view reason, fmt::format_args arguments)
    : std::runtime_error(fmt::vformat(reason, arguments)) {}

}  // namespace tierdnn::tools
