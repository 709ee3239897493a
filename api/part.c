/* Stands in for libcudnn_ops.so.9 or another of cuDNN's parts: each function is libtierdnn's, under the part's version.
 *
 * libtierdnn cannot carry those versions itself. NVIDIA's parts call each other by them, and would call us in a process
 * that has both libraries, as `tierdnn bench` does. */

typedef void Function(void);

/* The dynamic linker calls an indirect function's resolver, and binds the program to the address that it returns. */
#define FORWARD(name)                                           \
  Function ours_##name;                                         \
  __asm__(".symver ours_" #name ", " #name "@libcudnn.so.9");   \
  static Function* resolve_##name(void) { return ours_##name; } \
  Function name __attribute__((ifunc("resolve_" #name)));

#include "cudnn_functions.inc"
