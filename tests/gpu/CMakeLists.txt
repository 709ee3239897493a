add_executable(simt_gpu_tests ../simt/kernels_test.cu)
target_link_libraries(simt_gpu_tests PRIVATE simt_gpu test_main)
tierdnn_add_test(simt gpu $<TARGET_FILE:simt_gpu_tests>)

add_executable(gpu_tests gpu_test.cpp)
target_link_libraries(gpu_tests PRIVATE test_support CUDA::cudart_static)
tierdnn_add_test(streams_and_staging gpu $<TARGET_FILE:gpu_tests>)
