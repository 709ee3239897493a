set_source_files_properties(kernels_test.cu hopper_test.cu PROPERTIES LANGUAGE CXX)
simt_rewrite(syntax_test syntax_test.cu)
add_executable(simt_emulator_tests ${syntax_test} kernels_test.cu hopper_test.cu emulator_test.cpp)
target_link_libraries(simt_emulator_tests PRIVATE simt_emulator test_main)

add_executable(front_end_tests front_end_test.cpp)
target_link_libraries(front_end_tests PRIVATE simt_front_end test_main)
tierdnn_add_test(front_end emulator $<TARGET_FILE:front_end_tests>)
tierdnn_add_test(simt emulator $<TARGET_FILE:simt_emulator_tests>)
