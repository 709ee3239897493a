cmake_minimum_required(VERSION 3.22)
project(TierDNN VERSION 0.1.0 LANGUAGES C CXX)

option(TIERDNN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TIERDNN_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # So that a build folder can be copied to another machine.

include(cmake/cuda.cmake)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(simt)
add_subdirectory(api)
add_subdirectory(modules)
add_subdirectory(tools)
if(TARGET simt_checked)
  add_subdirectory(exercises)
endif()
if(TIERDNN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
