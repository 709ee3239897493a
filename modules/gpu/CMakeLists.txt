tierdnn_add_module(gpu)
