# The kernels that are right on a GPU and on the emulator must also raise nothing here.
set(kernel_tests faults_test.cu styles_test.cu counts_test.cu hopper_faults_test.cu cluster_faults_test.cu
    ../simt/kernels_test.cu ../simt/hopper_test.cu)
set_source_files_properties(${kernel_tests} PROPERTIES LANGUAGE CXX)
add_library(uninstrumented_kernel OBJECT uninstrumented.cpp)
target_compile_options(uninstrumented_kernel PRIVATE -gdwarf-4)
simt_rewrite(syntax_test ../simt/syntax_test.cu)
add_executable(simt_checked_tests ${kernel_tests} ${syntax_test})
target_link_libraries(simt_checked_tests PRIVATE simt_checked test_main uninstrumented_kernel)
tierdnn_add_test(simt checked $<TARGET_FILE:simt_checked_tests>)

add_executable(checked_library_tests library_test.cpp)
target_link_libraries(checked_library_tests PRIVATE test_support)
add_dependencies(checked_library_tests tierdnn_checked)
tierdnn_add_test(library checked $<TARGET_FILE:checked_library_tests>)
set_tests_properties(checked.library PROPERTIES COST 400) # It is by far the longest, so it starts first.

tierdnn_add_test(command checked TIERDNN=$<TARGET_FILE:tierdnn_command> PYTHONPATH=command ${Python3_EXECUTABLE} -m unittest discover checked)

# For against_nsight.py. CMake gives a file one language per folder, so the GPU's build is declared one folder up.
set_source_files_properties(bank_patterns.cu PROPERTIES LANGUAGE CXX)
add_executable(bank_patterns_checked EXCLUDE_FROM_ALL bank_patterns.cu)
target_link_libraries(bank_patterns_checked PRIVATE simt_checked)
