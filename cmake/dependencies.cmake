# Uses the system's packages, and downloads a pinned release of any that is missing.
# All but the system's zlib are header-only or static, so that a build from one machine runs on another.
include(FetchContent)

macro(tierdnn_find package version repository tag)
  find_package(${package} ${version} QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                         GIT_SUBMODULES "${${package}_submodules}")
    FetchContent_GetProperties(${package})
    string(TOLOWER ${package} name)
    if(NOT ${name}_POPULATED)
      FetchContent_MakeAvailable(${package})
      # So that it is neither installed nor packaged with us, whatever its own options say.
      if(EXISTS ${${name}_SOURCE_DIR}/CMakeLists.txt)
        set_property(DIRECTORY ${${name}_SOURCE_DIR} PROPERTY EXCLUDE_FROM_ALL ON)
      endif()
    endif()
  endif()
endmacro()

set(Boost_USE_STATIC_LIBS ON)
set(BOOST_INCLUDE_LIBRARIES context)
# Boost has over 150 repositories, of which Context needs these.
set(Boost_submodules assert config context core integer move mp11 pool predef smart_ptr static_assert throw_exception
    type_traits winapi)
list(TRANSFORM Boost_submodules PREPEND libs/)
list(APPEND Boost_submodules tools/cmake)
tierdnn_find(Boost 1.74 boostorg/boost boost-1.86.0 CONFIG COMPONENTS context)
tierdnn_find(fmt 8 fmtlib/fmt 10.2.1)
tierdnn_find(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
tierdnn_find(nlohmann_json 3.10 nlohmann/json v3.11.3)
if(TIERDNN_TESTS)
  tierdnn_find(doctest 2.4 doctest/doctest v2.4.12)
endif()
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h) # It has no CMake package.
if(NOT RANDOM123_INCLUDE_DIR)
  tierdnn_find(random123 1.14 DEShawResearch/random123 v1.14.0)
  set(RANDOM123_INCLUDE_DIR ${random123_SOURCE_DIR}/include)
endif()
target_include_directories(tierdnn_settings SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
set(ZLIB_BUILD_EXAMPLES OFF)
tierdnn_find(ZLIB 1.2 madler/zlib v1.3.1)
if(NOT TARGET ZLIB::ZLIB)
  add_library(ZLIB::ZLIB ALIAS zlibstatic)
endif()
find_package(Threads REQUIRED)
