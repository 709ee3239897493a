/* Stands in for NVIDIA's libcuda.so.1. Its GPU memory is an array that the CPU, as with the real thing, cannot touch.
 */
#include <stdint.h>
#include <sys/mman.h>

enum { size = 1 << 16, invalid_value = 1, memory_type = 2, pinned_memory = 1, device_memory = 2 };

static char* memory;
static float pinned;

/* A copy of 3 into it is under way until a stream is waited for. */
float* pinned_float(void) { return &pinned; }

int cuStreamSynchronize(void* stream) {
  (void)stream;
  pinned = 3;
  return 0;
}

void* gpu_memory(void) { return memory = mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

int cuPointerGetAttribute(unsigned* value, int attribute, uintptr_t pointer) {
  if (attribute == memory_type && pointer == (uintptr_t)&pinned) {
    *value = pinned_memory;
    return 0;
  }
  if (attribute != memory_type || !memory || pointer - (uintptr_t)memory >= size) return invalid_value;
  *value = device_memory;
  return 0;
}
