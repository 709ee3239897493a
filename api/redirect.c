/* For LD_AUDIT: whenever the dynamic linker is about to open a file of cuDNN 9, it opens ours instead.
 *
 * Preloading only wins the search for a symbol. JAX and cudnn-frontend open NVIDIA's library by its path, and then ask
 * that very file for its functions. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX]; /* Where this library lies, beside ours under cuDNN's names. */

unsigned la_version(unsigned version) {
  Dl_info self;
  if (!dladdr(folder, &self) || !strrchr(self.dli_fname, '/')) return 0;
  snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname + 1), self.dli_fname);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* Tells `tierdnn run` which cuDNN the program wanted. See api/runtime/summary.hpp. */
static void note(const char* path) {
  const char* summary = getenv("TIERDNN_SUMMARY");
  const int file = summary ? open(summary, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  dprintf(file, "1\topened\t%s\n", path);
  close(file);
}

/* A bare name is left alone. It comes here again as a path, for each folder in which the linker looks. */
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  static char ours[2 * PATH_MAX]; /* The linker holds a lock. */
  (void)cookie, (void)flag;
  const char* file = strrchr(name, '/');
  const char* ending = file && strncmp(file, "/libcudnn", 9) == 0 ? strstr(file, ".so") : NULL;
  if (!ending || strncmp(name, folder, strlen(folder)) == 0 || access(name, F_OK) != 0) return (char*)name;
  note(name);
  const int is_version_9 =
      strcmp(ending, ".so") == 0 || strcmp(ending, ".so.9") == 0 || strncmp(ending, ".so.9.", 6) == 0;
  snprintf(ours, sizeof ours, "%s%.*s.so.9", folder, (int)(ending - file - 1), file + 1);
  return is_version_9 && access(ours, F_OK) == 0 ? ours : (char*)name;
}
