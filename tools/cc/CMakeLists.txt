# The target tierdnn_cuda gathers all that `tierdnn cc` needs into one folder, which may be moved with libtierdnn.so.
set(toolkit ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tierdnn/cuda)
set(libraries simt_cuda simt_cuda_unchecked simt_emulator)
set(instrumentation)
if(TARGET simt_checked)
  list(APPEND libraries simt_cuda_checked simt_checked)
  get_target_property(instrumentation simt_checked INTERFACE_COMPILE_OPTIONS)
  list(JOIN instrumentation " " instrumentation)
endif()
string(COMPARE NOTEQUAL ${CMAKE_CXX_COMPILER_ID} GNU is_clang)
configure_file(toolkit.hpp.in toolkit.hpp @ONLY)

add_executable(tierdnn_cc main.cpp options.cpp steps.cpp ../common/process.cpp)
target_include_directories(tierdnn_cc PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tierdnn_cc PRIVATE simt_front_end)
set_target_properties(tierdnn_cc PROPERTIES OUTPUT_NAME tierdnn-cc RUNTIME_OUTPUT_DIRECTORY ${toolkit}/bin)

set(copies)
macro(copy_to_toolkit file name)
  list(APPEND copies ${toolkit}/${name})
  add_custom_command(OUTPUT ${toolkit}/${name} COMMAND ${CMAKE_COMMAND} -E copy ${file} ${toolkit}/${name}
                     DEPENDS ${file} COMMENT "Copying ${name}" VERBATIM)
endmacro()

foreach(library ${libraries})
  copy_to_toolkit($<TARGET_FILE:${library}> lib/lib${library}.a)
endforeach()
copy_to_toolkit($<TARGET_FILE:Boost::context> lib/libboost_context.a)
if(TARGET simt_checked)
  copy_to_toolkit(${TIERDNN_BACKTRACE_LIBRARY} lib/libbacktrace.a)
  copy_to_toolkit(${PROJECT_SOURCE_DIR}/simt/checked/slots.ld lib/slots.ld)
endif()

set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/simt/cuda/include/* ${root}/api/include/*
     ${root}/simt/emulator/*.hpp)
file(GLOB more_headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/simt/*.hpp ${root}/simt/*.cuh)
foreach(header ${headers} ${more_headers})
  # cuDNN's have a folder of their own, since nvcc is given those and not the rest.
  string(REGEX REPLACE "^simt/" "include/simt/" name ${header})
  string(REGEX REPLACE "^include/simt/cuda/" "" name ${name})
  string(REGEX REPLACE "^api/include/" "cudnn/" name ${name})
  copy_to_toolkit(${root}/${header} ${name})
endforeach()

# A machine may have NVIDIA's own headers on its default path. They would give a page of errors, so these hide them.
foreach(header cufft.h cufftXt.h cusparse.h cusparse_v2.h cusolverDn.h nccl.h npp.h nvrtc.h cuda_gl_interop.h cuda_fp8.h
        cub/cub.cuh cub/block/block_reduce.cuh cub/block/block_scan.cuh cub/device/device_reduce.cuh cub/device/device_scan.cuh)
  file(CONFIGURE OUTPUT ${toolkit}/include/${header} CONTENT
       "#error \"the emulator lacks <${header}>; with a GPU, use tierdnn run --device gpu\"\n")
endforeach()

add_custom_target(tierdnn_cuda ALL DEPENDS ${copies})
add_dependencies(tierdnn_cuda tierdnn_cc ${libraries})
