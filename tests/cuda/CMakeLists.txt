set(environment TIERDNN=$<TARGET_FILE:tierdnn_command> TIERDNN_CC=$<TARGET_FILE:tierdnn_cc> PYTHONPATH=cuda)
foreach(suite programs compiler libraries)
  tierdnn_add_test(cuda.${suite} emulator ${environment} ${Python3_EXECUTABLE} -m unittest test_${suite})
endforeach()
