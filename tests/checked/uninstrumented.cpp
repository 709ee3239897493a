/// @file
/// A kernel as it is when its file is compiled with line numbers, but without the checks' options.

void uninstrumented(const float* x, float* y) { y[0] = x[0]; }
