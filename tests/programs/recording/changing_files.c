// Does what its arguments say to its own file and to libplugin.so, and calls the plugin in between.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

#ifdef PLUGIN

static volatile int sink;
TRACED static int plugin_inner(int x) { return sink += x; }
TRACED int plugin_outer(int x) { return plugin_inner(x) + sink; }

#else

static const char* files[] = {"./changing_files", "./libplugin.so"};

static void copy(const char* from, int to) {
  char buffer[4096];
  int file = open(from, O_RDONLY);
  for (ssize_t size; (size = read(file, buffer, sizeof buffer)) > 0;)
    if (write(to, buffer, size) != size) abort();
  close(file);
}

static void* open_from_memory(void) {
  char path[64];
  int file = memfd_create("libplugin.so", 0);
  copy(files[1], file);
  sprintf(path, "/proc/self/fd/%d", file);
  void* library = dlopen(path, RTLD_NOW);
  close(file);
  return library;
}

static int change(const char* step, const char* path) {
  char other[64];
  sprintf(other, "%s.other", path);
  if (!strcmp(step, "touch")) return utimes(path, NULL);
  if (!strcmp(step, "rename")) return rename(path, other);
  if (!strcmp(step, "delete")) return unlink(path);
  if (strcmp(step, "replace")) return -1;
  int file = creat(other, 0700);
  copy(path, file);
  return close(file) || rename(other, path);
}

TRACED static void run(char** steps) {
  void* library = NULL;
  for (const char* step; (step = *steps++);) {
    if (!strcmp(step, "open"))
      library = dlopen(files[1], RTLD_NOW);
    else if (!strcmp(step, "deepbind"))
      library = dlopen(files[1], RTLD_NOW | RTLD_DEEPBIND);
    else if (!strcmp(step, "lazy-deepbind"))
      library = dlopen(files[1], RTLD_LAZY | RTLD_DEEPBIND);
    else if (!strcmp(step, "dlmopen"))
      library = dlmopen(LM_ID_NEWLM, files[1], RTLD_NOW);
    else if (!strcmp(step, "memfd"))
      library = open_from_memory();
    else if (!strcmp(step, "close"))
      dlclose(library);
    else if (!strcmp(step, "call"))
      ((int (*)(int))dlsym(library, "plugin_outer"))(1);
    else if (!strcmp(step, "other"))
      dlclose(dlopen("libm.so.6", RTLD_NOW));
    else if (!strcmp(step, "private"))
      prctl(PR_SET_DUMPABLE, 0);
    else if (!strcmp(step, "fork")) {
      int status;
      if (fork() && wait(&status)) _exit(status != 0);
    } else if (change(step, files[0]) || change(step, files[1]))
      abort();
  }
}

int main(int argc, char** argv) {
  run(argv + 1);
  puts("done");
  return 0;
}

#endif
