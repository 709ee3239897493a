set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR}
    CMAKE=${CMAKE_COMMAND})
function(tierdnn_add_python_test name device)
  list(TRANSFORM ARGN PREPEND test_)
  tierdnn_add_test(python.${name} ${device} ${environment} ${Python3_EXECUTABLE} -m unittest ${ARGN})
endfunction()

tierdnn_add_python_test(arrays emulator arrays)
if(TARGET tierdnn_labs AND TIERDNN_INSTALL)
  tierdnn_add_python_test(package emulator package)
  set_tests_properties(emulator.python.package PROPERTIES TIMEOUT 7200) # With --full, it builds two wheels.
endif()

execute_process(COMMAND ${Python3_EXECUTABLE} -c "import importlib.util as i; i.find_spec('torch').name"
                RESULT_VARIABLE lacks_torch ERROR_QUIET)
if(lacks_torch)
  message(STATUS "Most tests of the Python package are left out: they need tests/python/requirements.txt")
  return()
endif()
foreach(device ${devices})
  tierdnn_add_python_test(torch ${device} convert operators properties) # Importing PyTorch takes seconds.
  tierdnn_add_python_test(transformer ${device} gpt2 transformer transformer_models)
endforeach()
if(TARGET tierdnn_labs)
  tierdnn_add_python_test(looking_inside emulator looking_inside)
endif()
if(TIERDNN_CUDA)
  tierdnn_add_python_test(gpu gpu gpu)
endif()
