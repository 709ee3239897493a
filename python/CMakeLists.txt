# The Python package. It is built if the chosen Python has nanobind, and build/python is then a folder for PYTHONPATH.
if(NOT Python_EXECUTABLE AND Python3_EXECUTABLE)
  set(Python_EXECUTABLE ${Python3_EXECUTABLE})
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_folder)
  if(SKBUILD)
    message(FATAL_ERROR "The package needs the headers of Python 3.10 or later, which Debian has in python3-dev")
  endif()
  return()
endif()
set(nanobind_DIR ${nanobind_folder})
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tierdnn)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF) # Or the linter would take nanobind's files for ours.
nanobind_add_module(tierdnn_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(tierdnn_python PRIVATE tierdnn tierdnn_settings ${CMAKE_DL_LIBS})
target_compile_options(tierdnn_python PRIVATE $<$<CONFIG:Release>:-O2>)
tierdnn_compile_together(tierdnn_python native native/*.cpp)
set_target_properties(tierdnn_python PROPERTIES EXPORT_COMPILE_COMMANDS ON OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(tierdnn_python tierdnn_emulator)

# An installed package has the library and the command inside it. Links give this one the same shape.
file(MAKE_DIRECTORY ${package})
file(GLOB contents CONFIGURE_DEPENDS tierdnn/*.py tierdnn/*.pyi tierdnn/py.typed tierdnn/torch)
foreach(path ${contents} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

if(TIERDNN_INSTALL)
  include(install.cmake)
endif()
