add_library(simt_emulator STATIC emulator/blas.cpp emulator/device.cpp emulator/direct.cpp emulator/failure.cpp
            emulator/groups.cpp emulator/matrices.cpp emulator/saved_memory.cpp emulator/scheduler.cpp emulator/wmma.cpp)
target_sources(simt_emulator PRIVATE emulator/hopper/barrier.cpp emulator/hopper/tma.cpp emulator/hopper/warps.cpp
               emulator/hopper/wgmma.cpp)
target_link_libraries(simt_emulator PUBLIC tierdnn_settings PRIVATE Boost::context Threads::Threads)
# CUDA code reinterprets memory freely, and its pragmas mean nothing to a host compiler.
# Hidden symbols make threadIdx a direct load.
target_compile_options(simt_emulator PUBLIC -fno-strict-aliasing -Wno-unknown-pragmas -fvisibility=hidden)

add_subdirectory(front_end)
add_subdirectory(checked)
add_subdirectory(cuda)

if(TIERDNN_CUDA)
  add_library(simt_gpu STATIC gpu/blas.cpp gpu/device.cu gpu/fft.cpp gpu/pool.cpp gpu/product_plan.cpp gpu/scratch.cpp)
  target_link_libraries(simt_gpu PUBLIC tierdnn_settings CUDA::cudart_static PRIVATE CUDA::cublas CUDA::cublasLt CUDA::cufft)
endif()
