set_source_files_properties(${kernel_files} PROPERTIES LANGUAGE CXX)
tierdnn_add_module(checked)
