find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Adds the test DEVICE.NAME, which runs the remaining arguments in this folder with tiers 1 and 2 on that device.
function(tierdnn_add_test name device)
  if(device STREQUAL gpu)
    set(guard ${PROJECT_SOURCE_DIR}/tests/skip_without_gpu.sh)
  endif()
  set(clean --unset=TIERDNN_TIER --unset=TIERDNN_RUNG --unset=TIERDNN_TRACE)
  add_test(NAME ${device}.${name} COMMAND ${guard} env ${clean} TIERDNN_DEVICE=${device} ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(${device}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest tierdnn_settings)
target_compile_options(test_main PRIVATE -O0)

add_library(test_support STATIC support.cpp)
target_link_libraries(test_support PUBLIC test_main tierdnn_tools)

file(GLOB library_tests CONFIGURE_DEPENDS api/*.cpp primitives/*.cpp)
add_executable(library_tests ${library_tests})
target_link_libraries(library_tests PRIVATE test_support)
target_precompile_headers(library_tests PRIVATE support.hpp)

add_subdirectory(simt)
if(TARGET simt_checked)
  add_subdirectory(checked)
  add_subdirectory(labs)
endif()
set(devices emulator)
if(TIERDNN_CUDA)
  list(APPEND devices gpu)
  add_subdirectory(gpu)
  add_executable(bank_patterns_gpu EXCLUDE_FROM_ALL checked/bank_patterns.cu)
  target_link_libraries(bank_patterns_gpu PRIVATE simt_gpu)
endif()
add_subdirectory(conformance)

foreach(device ${devices})
  foreach(suite api primitives cross_tier)
    tierdnn_add_test(${suite} ${device} $<TARGET_FILE:library_tests> --test-suite=${suite})
  endforeach()
  tierdnn_add_test(command ${device} TIERDNN=$<TARGET_FILE:tierdnn_command> ${Python3_EXECUTABLE} -m unittest discover command)
endforeach()

add_executable(first_convolution ${PROJECT_SOURCE_DIR}/examples/first_convolution.c)
target_link_libraries(first_convolution PRIVATE TierDNN::tierdnn)
target_compile_options(first_convolution PRIVATE -std=c99 -Wall -Wextra -Werror)
tierdnn_add_test(example emulator $<TARGET_FILE:first_convolution>)
set_tests_properties(emulator.example PROPERTIES PASS_REGULAR_EXPRESSION
                     "tier 0: 4 6 10 12\ntier 1: 4 6 10 12\ntier 2: 4 6 10 12")
