// Loads two plugins in turn, usually at one address, and calls all their functions each time.
#ifdef COUNT
#include "many_functions.h"
#else
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  for (int i = 0; i < atoi(argv[argc - 1]); i++) {
    void* plugin = dlopen(i % 2 ? "./libodd.so" : "./libeven.so", RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "call_all"))();
    dlclose(plugin);
  }
}
#endif
