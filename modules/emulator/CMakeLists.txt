set_source_files_properties(${kernel_files} PROPERTIES LANGUAGE CXX)
# The memory-bound rungs have many small kernels, which are slow to optimise and which the emulator runs briefly.
set(many_kernels ${kernel_files})
list(FILTER many_kernels INCLUDE REGEX "/tier2_optimized_cuda/")
list(FILTER many_kernels EXCLUDE REGEX "/tier2_optimized_cuda/(convolution|recurrent)/")
set_source_files_properties(${many_kernels} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
tierdnn_add_module(emulator)
