// Makes the first calls of its own functions and of a plugin's between two lines of output.
#include <dlfcn.h>
#include <unistd.h>

// Far apart, as in a large program.
#define FUNCTION(name) __attribute__((aligned(65536))) int name(int x)

#ifdef PLUGIN
FUNCTION(plugin_inner) { return x + 1; }
FUNCTION(plugin_outer) { return plugin_inner(x); }
#else
FUNCTION(inner) { return x + 1; }
FUNCTION(outer) { return inner(x); }

int main(void) {
  int (*plugin)(int) = dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin_outer");
  char go;
  if (write(1, "ready\n", 6) != 6 || read(0, &go, 1) != 1) return 1;
  return plugin(outer(0)) != 2 || write(1, "done\n", 5) != 5;
}
#endif
