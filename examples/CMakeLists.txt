# Part of TierDNN's own build, and also a project that shows how to use an installed TierDNN.
cmake_minimum_required(VERSION 3.22)
project(TierDNNExamples LANGUAGES C CXX)

if(NOT TARGET TierDNN::tierdnn)
  find_package(TierDNN 0.1 REQUIRED)
endif()

foreach(source first_convolution.c first_graph.c convolution.cpp learn_a_filter.cpp)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE TierDNN::tierdnn)
endforeach()
