# The recorded cases for what the library has.
set(conformance ${Python3_EXECUTABLE} conformance/conformance.py $<TARGET_FILE:tierdnn>
    --only "^(conv_forward|conv_backward|im2col|activation|pooling|softmax|add|misuse)"
    --skip "int8|what=(lrn|batch_norm|transform|reduce|dropout)")

foreach(device ${devices})
  set(environment)
  set(pointers)
  if(device STREQUAL gpu)
    set(environment LD_LIBRARY_PATH=${CUDAToolkit_LIBRARY_DIR}:$ENV{LD_LIBRARY_PATH})
    set(pointers --gpu --jobs 4)
  endif()
  foreach(tier 0 1 2)
    tierdnn_add_test(conformance.tier${tier} ${device} ${environment} TIERDNN_TIER=${tier} ${conformance} ${pointers})
  endforeach()
  include(forced_rungs.cmake)
endforeach()
