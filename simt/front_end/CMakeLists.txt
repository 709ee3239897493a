add_library(simt_front_end STATIC declarations.cpp launches.cpp refusals.cpp rewrite.cpp sides.cpp tokens.cpp)
target_link_libraries(simt_front_end PUBLIC tierdnn_settings)
target_compile_options(simt_front_end PUBLIC $<$<CONFIG:Release>:-O1>) # Kernels wait for this build.
tierdnn_sanitize(simt_front_end)

add_executable(simt_rewrite main.cpp)
target_link_libraries(simt_rewrite PRIVATE simt_front_end)
set_target_properties(simt_rewrite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Sets `variable` to C++ files for the emulator, made from .cu files that may use <<<...>>> and extern __shared__.
# They keep the originals' names and line numbers in messages, and may be used by one target of the calling folder.
function(simt_rewrite variable)
  set(outputs)
  foreach(file ${ARGN})
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE name)
    cmake_path(GET file PARENT_PATH folder)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/rewritten/${name})
    cmake_path(GET output PARENT_PATH output_folder)
    file(MAKE_DIRECTORY ${output_folder})
    add_custom_command(OUTPUT ${output} COMMAND simt_rewrite ${file} ${output} DEPENDS simt_rewrite ${file} VERBATIM)
    set_source_files_properties(${output} PROPERTIES LANGUAGE CXX INCLUDE_DIRECTORIES ${folder})
    list(APPEND outputs ${output})
  endforeach()
  set(${variable} ${outputs} PARENT_SCOPE)
endfunction()
