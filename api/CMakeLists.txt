# The library itself: the entry points, the operations, the runtime and tier 0. It links no CUDA library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/tier0_cpu_reference/*.cpp)
add_library(tierdnn SHARED ${sources})
add_library(TierDNN::tierdnn ALIAS tierdnn)
target_include_directories(tierdnn INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include/TierDNN>)
target_compile_features(tierdnn INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>) # A project may have only C.
target_link_libraries(tierdnn PRIVATE tierdnn_settings fmt::fmt-header-only nlohmann_json::nlohmann_json
                      Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(tierdnn PRIVATE -fno-semantic-interposition $<$<CONFIG:Release>:-O2>)
target_precompile_headers(tierdnn PRIVATE <algorithm> <functional> <vector> <fmt/format.h>)
tierdnn_compile_together(tierdnn entry entry/*.cpp)
# The demo waits for this build, so of the graph API only what each execution runs is optimised fully.
tierdnn_compile_together(tierdnn graph graph/*.cpp entry/graph/*.cpp)
tierdnn_compile_together(tierdnn entry graph/executable.cpp entry/graph/backend.cpp entry/graph/finalize.cpp
                         entry/graph/object.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/tierdnn.dir/Unity/unity_graph_cxx.cxx
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
tierdnn_compile_together(tierdnn operations operations/*.cpp)
tierdnn_compile_together(tierdnn runtime runtime/*.cpp)
tierdnn_compile_together(tierdnn tier0 ${PROJECT_SOURCE_DIR}/tier0_cpu_reference/*.cpp)
tierdnn_export_only(tierdnn ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
tierdnn_sanitize(tierdnn)

include(${PROJECT_SOURCE_DIR}/cmake/cudnn_names.cmake)

set(cudart_version 0)
if(TIERDNN_CUDA)
  math(EXPR cudart_version "1000 * ${CUDAToolkit_VERSION_MAJOR} + 10 * ${CUDAToolkit_VERSION_MINOR}")
  # NVTX is headers alone, which a toolkit from conda may lack.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -idirafter OUTPUT_VARIABLE toolkit_headers)
  set_source_files_properties(runtime/trace.cpp PROPERTIES COMPILE_OPTIONS "${toolkit_headers}")
endif()
target_compile_definitions(tierdnn PRIVATE TIERDNN_VERSION="${PROJECT_VERSION}" TIERDNN_CUDART_VERSION=${cudart_version})
