# The convolution cases again, on a rung that the usual choice passes over.
tierdnn_add_test(conformance.implicit_gemm ${device} ${environment} TIERDNN_RUNG=implicit_gemm ${conformance}
                 --only "^conv_(forward|backward_data|backward_filter)" ${pointers})
