tierdnn_kernels_for_host()
tierdnn_add_module(checked)
