// Loads a library at an awkward moment, which the argument names.
#ifdef PLUGIN
extern int (*registered)(int);

static int plugin_inner(int x) { return x + 1; }
static int plugin_outer(int x) { return 2 * plugin_inner(x); }
__attribute__((constructor)) static void plugin_start(void) { registered = plugin_outer; }
#else
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int (*registered)(int);

static void* load(void) { return dlopen("./libplugin.so", RTLD_NOW); }

static void* outlive_main(void* unused) {
  while (access("/proc/self/exe", F_OK) == 0) usleep(1000);
  load();
  exit(registered(1) != 4);
}

// The child makes no traced call until its parent has unloaded the library.
static int unload_after_fork(void) {
  void* library = load();
  int status = registered(1);
  int ends[2];
  if (pipe(ends) != 0) return 1;
  char byte = 0;
  if (fork() == 0) _exit(read(ends[0], &byte, 1) != 1 || registered(2) != 6);
  dlclose(library);
  return write(ends[1], &byte, 1) != 1 || wait(&status) < 0 || status != 0;
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "fork") == 0) return unload_after_fork();
  if (strcmp(argv[1], "pthread_exit") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, NULL);
    pthread_exit(NULL);
  }
  load();
  return registered(1) != 4;
}
#endif
