# The recorded cases for what the library has.
set(conformance ${Python3_EXECUTABLE} conformance/conformance.py $<TARGET_FILE:tierdnn>)

foreach(device ${devices})
  set(environment)
  set(pointers)
  if(device STREQUAL gpu)
    set(environment LD_LIBRARY_PATH=${CUDAToolkit_LIBRARY_DIR}:$ENV{LD_LIBRARY_PATH})
    set(pointers --gpu --jobs 4)
  endif()
  foreach(tier 0 1 2)
    tierdnn_add_test(conformance.tier${tier} ${device} ${environment} TIERDNN_TIER=${tier} ${conformance} ${pointers})
    tierdnn_add_test(conformance.graphs.tier${tier} ${device} ${environment} TIERDNN_TIER=${tier}
                     ${Python3_EXECUTABLE} conformance/graphs.py $<TARGET_FILE:tierdnn> ${pointers})
  endforeach()
  include(forced_rungs.cmake)
endforeach()
