# Everything here is a user of the public headers. The tests share the problem lines and the data reader.
file(GLOB_RECURSE shared_sources CONFIGURE_DEPENDS common/*.cpp problems/*.cpp train/*.cpp)
add_library(tierdnn_tools STATIC ${shared_sources})
target_link_libraries(tierdnn_tools PUBLIC tierdnn tierdnn_settings fmt::fmt-header-only ${CMAKE_DL_LIBS} PRIVATE ZLIB::ZLIB)
target_compile_options(tierdnn_tools PUBLIC $<$<CONFIG:Release>:-O1>) # Nothing that is timed runs here.
target_precompile_headers(tierdnn_tools PRIVATE <algorithm> <deque> <functional> <map> <memory> <set> <vector> <fmt/format.h>)
tierdnn_compile_together(tierdnn_tools tools common/*.cpp problems/*.cpp train/*.cpp)

file(GLOB command_sources CONFIGURE_DEPENDS command/*.cpp)
add_executable(tierdnn_command ${command_sources})
set_target_properties(tierdnn_command PROPERTIES OUTPUT_NAME tierdnn)
target_link_libraries(tierdnn_command PRIVATE tierdnn_tools CLI11::CLI11 nlohmann_json::nlohmann_json)
tierdnn_compile_together(tierdnn_command command command/*.cpp)
add_dependencies(tierdnn_command tierdnn_emulator tierdnn_parts)

add_subdirectory(cc)

file(COPY ${PROJECT_SOURCE_DIR}/data/fashion-mnist DESTINATION ${PROJECT_BINARY_DIR}/share/tierdnn)
