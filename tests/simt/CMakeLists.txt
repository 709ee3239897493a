set_source_files_properties(kernels_test.cu hopper_test.cu PROPERTIES LANGUAGE CXX)
add_executable(simt_emulator_tests kernels_test.cu hopper_test.cu emulator_test.cpp)
target_link_libraries(simt_emulator_tests PRIVATE simt_emulator test_main)
tierdnn_add_test(simt emulator $<TARGET_FILE:simt_emulator_tests>)
