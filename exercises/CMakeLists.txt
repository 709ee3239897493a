# The checker compiles a student's file itself. This builds what it links to, and tells it how in labs/toolchain.json.
set(labs ${PROJECT_BINARY_DIR}/labs)
configure_file(lab.in ${labs}/lab @ONLY
               FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

add_library(lab_main OBJECT runner/main.cpp)
target_link_libraries(lab_main PRIVATE tierdnn_settings)
add_library(lab_arena OBJECT runner/arena.cpp runner/crashes.cpp)
add_library(lab_on_emulator STATIC runner/on_emulator.cpp runner/overflows.cpp runner/program_on_emulator.cpp
            runner/work_graph.cpp $<TARGET_OBJECTS:lab_main> $<TARGET_OBJECTS:lab_arena>)
add_library(lab_on_unchecked_emulator STATIC runner/on_unchecked_emulator.cpp runner/program_unchecked.cpp
            $<TARGET_OBJECTS:lab_main> $<TARGET_OBJECTS:lab_arena>)
foreach(target lab_arena lab_on_emulator lab_on_unchecked_emulator)
  target_link_libraries(${target} PRIVATE tierdnn_settings)
endforeach()
set_source_files_properties(runner/program_on_emulator.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/simt/cuda/include)
# The two libraries define the same functions. With other flags, clang-tidy gets them as separate units.
target_include_directories(lab_on_unchecked_emulator SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/simt/cuda/include)
add_library(lab_rungs_on_emulator OBJECT runner/rungs_on_emulator.cpp)
target_link_libraries(lab_rungs_on_emulator PRIVATE tierdnn_settings)

set(includes -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/api/include -idirafter${RANDOM123_INCLUDE_DIR})
set(options -std=c++20 -fPIC -fvisibility=hidden -fno-strict-aliasing -isystem ${PROJECT_SOURCE_DIR}/simt/cuda/include)
set(rewrite $<TARGET_FILE:simt_rewrite>)
get_target_property(instrumentation simt_checked INTERFACE_COMPILE_OPTIONS)
list(APPEND instrumentation -DSIMT_CHECKED -ffunction-sections -ftrivial-auto-var-init=pattern -fstack-clash-protection)
# For runner/overflows.cpp. Without -ftrapv, g++ would simplify an overflow away, as in `4 * i < 4 * n`.
list(APPEND instrumentation -fsanitize=signed-integer-overflow -ftrapv)
set(runtime $<TARGET_FILE:simt_cuda> $<TARGET_FILE:simt_emulator> $<TARGET_FILE:Boost::context>)
set(link_emulator $<TARGET_OBJECTS:lab_rungs_on_emulator> -Wl,--start-group $<TARGET_FILE:simt_cuda_unchecked> ${runtime}
    -Wl,--end-group -pthread)
set(link_unchecked $<TARGET_FILE:lab_on_unchecked_emulator> -Wl,--start-group $<TARGET_FILE:simt_cuda_unchecked> ${runtime}
    -Wl,--end-group -pthread -pie)
get_target_property(link_options simt_checked INTERFACE_LINK_OPTIONS)
string(REPLACE LINKER: -Wl, link_options ${link_options})
set(link_checked $<TARGET_FILE:lab_on_emulator> -Wl,--start-group $<TARGET_FILE:simt_cuda_checked>
    $<TARGET_FILE:simt_checked> ${runtime} -Wl,--end-group -pthread -pie ${TIERDNN_BACKTRACE_LIBRARY} ${link_options})

# Most of a student's file is the headers that it includes. g++ looks for lab.cuh.gch beside lab.cuh.
# clang 19 goes without, since after a precompiled header it finds <cstdarg>'s built-in type ambiguous.
file(CONFIGURE OUTPUT ${labs}/lab.cuh CONTENT [[
#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <device_functions.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "exercises/lab.cuh"
#include "simt/emulator/rewritten.hpp"
]])
set(use_precompiled -include ${labs}/lab.cuh)
set(precompiled ${labs}/lab.cuh)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(precompiled ${labs}/lab.cuh.gch)
  add_custom_command(OUTPUT ${precompiled} DEPFILE ${precompiled}.d COMMAND_EXPAND_LISTS VERBATIM
                     COMMAND ${CMAKE_CXX_COMPILER} ${includes} ${options} ${instrumentation} -x c++-header
                             ${labs}/lab.cuh -MD -MF ${precompiled}.d -o ${precompiled})
endif()

add_custom_target(tierdnn_labs ALL DEPENDS ${precompiled})
add_dependencies(tierdnn_labs tierdnn tierdnn_emulator simt_checked lab_on_emulator lab_rungs_on_emulator simt_rewrite
                 simt_cuda simt_cuda_checked simt_cuda_unchecked lab_on_unchecked_emulator)

set(nvcc)
if(TIERDNN_CUDA)
  add_library(lab_on_gpu STATIC runner/on_gpu.cpp runner/program_unchecked.cpp $<TARGET_OBJECTS:lab_main>)
  target_link_libraries(lab_on_gpu PRIVATE tierdnn_settings CUDA::cudart_static)
  add_dependencies(tierdnn_labs lab_on_gpu simt_gpu)
  set(nvcc ${CMAKE_CUDA_COMPILER})
  set(link_gpu $<TARGET_FILE:lab_on_gpu> $<TARGET_FILE:simt_gpu>)
endif()

set(json "{\n\"compiler\": \"${CMAKE_CXX_COMPILER}\",\n\"nvcc\": \"${nvcc}\",\n")
foreach(name includes options rewrite instrumentation precompiled use_precompiled link_emulator link_checked
             link_unchecked link_gpu)
  list(JOIN ${name} "\", \"" items)
  string(APPEND json "\"${name}\": [\"${items}\"],\n")
endforeach()
file(GENERATE OUTPUT ${labs}/toolchain.json CONTENT "${json}\"library\": \"$<TARGET_FILE:tierdnn>\"\n}\n")
