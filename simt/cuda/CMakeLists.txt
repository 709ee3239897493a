# CUDA's runtime and libraries, over the emulator. A program also links one of the two halves of runtime/checks.hpp.
file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp libraries/*.cpp)
list(FILTER sources EXCLUDE REGEX "/runtime/(checked|unchecked|heap|profile)\\.cpp$")
add_library(simt_cuda STATIC ${sources})
add_library(simt_cuda_checked STATIC runtime/checked.cpp runtime/heap.cpp runtime/profile.cpp)
add_library(simt_cuda_unchecked STATIC runtime/unchecked.cpp)
foreach(target simt_cuda simt_cuda_checked simt_cuda_unchecked)
  target_link_libraries(${target} PRIVATE simt_emulator)
  target_include_directories(${target} PRIVATE include)
  target_compile_options(${target} PRIVATE -fno-omit-frame-pointer $<$<CONFIG:Release>:-O1>)
endforeach()
target_compile_definitions(simt_cuda_unchecked PRIVATE SIMT_UNCHECKED) # So that the two halves are linted apart.
