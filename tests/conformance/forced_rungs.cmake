# The convolution cases again, with each rung forced in turn. To save the emulator's time, `cases` leaves out those that
# the rung would only decline, and the long ones. No case has the alignment that `planar` or `diagonal` needs.
function(tierdnn_force rung cases)
  set(only "^conv_(forward|backward_data|backward_filter|fused) ")
  if(NOT device STREQUAL gpu)
    string(APPEND only "(?!.*data=positive).*(${cases})")
  endif()
  tierdnn_add_test(conformance.${rung} ${device} ${environment} conformance/with_rung.sh ${rung} ${conformance}
                   --only ${only} ${pointers})
endfunction()

foreach(rung direct direct_mma implicit_gemm register_tiles mma_sync hopper tap_reuse)
  tierdnn_force(${rung} "type=|algo=")
endforeach()
foreach(rung fft few_channels few_results patches precomputed streaming)
  tierdnn_force(${rung} "x=[0-9]+,[0-9],")
endforeach()
tierdnn_force(halo "algo=")
tierdnn_force(col2im_mma "type=(half|bf)")
tierdnn_force(dot_products "r=1,1 ")
tierdnn_force(gemm_1x1 "r=1,1 ")
tierdnn_force(winograd "r=3,3 ")
tierdnn_force(depthwise "groups=([2-9]|1[0-9])")
tierdnn_force(depthwise_tiles "groups=([2-9]|1[0-9])")
tierdnn_force(merged_groups "groups=([2-9]|1[0-9])")
tierdnn_force(narrow_groups "groups=([2-9]|1[0-9])")
tierdnn_force(dp4a int8)
if(device STREQUAL gpu)
  tierdnn_force(im2col_gemm "") # The emulator's usual choice.
  tierdnn_force(cluster_split_k "") # The emulator has too few multiprocessors for most of its splits.
endif()

# The same for the first rungs of the memory-bound ladders, which the library never picks by itself.
function(tierdnn_force_each operation)
  set(only "^${operation} ")
  if(NOT device STREQUAL gpu)
    string(APPEND only "(?!.*x=[0-9]{5})") # A block for each of so many rows would take a minute.
  endif()
  foreach(rung ${ARGN})
    tierdnn_add_test(conformance.${rung} ${device} ${environment} conformance/with_rung.sh ${rung} ${conformance}
                     --only ${only} ${pointers})
  endforeach()
endfunction()

tierdnn_force_each(activation float4)
tierdnn_force_each(softmax warp_per_row online block_per_row)
tierdnn_force_each(batch_norm block_per_channel)
