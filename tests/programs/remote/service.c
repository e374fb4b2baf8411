// Takes orders from the named pipe that is its argument, and adds a byte to PIPE.done after each.
#ifdef PLUGIN
int plugin_work(int x) { return x + PLUGIN; }
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sum;

void secret_tick(void) { sum++; }
void slow_step(void) { usleep(30000); }
void in_child(void) { secret_tick(); }
void after_exec(void) { secret_tick(); }
void crash(void) { *(volatile int*)0 = 0; }

void use_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  if (((int (*)(int))dlsym(plugin, "plugin_work"))(1) <= 1) abort();
  dlclose(plugin);
}

void spawn(const char* program) {
  if (fork() == 0) {
    program ? execl(program, program, (char*)0) : in_child();
    _exit(0);
  }
  int status = 1;
  wait(&status);
  if (status) abort();
}

int main(int argc, char** argv) {
  if (argc == 1) return after_exec(), 0;
  char line[300];
  snprintf(line, sizeof line, "%s.done", argv[1]);
  FILE* orders = fopen(argv[1], "r+");
  const int done = open(line, O_WRONLY | O_CREAT | O_APPEND, 0600);
  while (fgets(line, sizeof line, orders)) {
    char order[20] = "", word[256] = "";
    sscanf(line, "%19s %255s", order, word);
    const long count = atol(word);
    if (!strcmp(order, "tick"))
      for (long i = 0; i < count; i++) secret_tick();
    if (!strcmp(order, "print"))
      for (long i = 0; i < count; i++) printf("%999s\n", "");
    if (!strcmp(order, "slow")) slow_step();
    if (!strcmp(order, "load")) use_plugin(word);
    if (!strcmp(order, "fork")) spawn(NULL);
    if (!strcmp(order, "exec")) spawn(argv[0]);
    if (!strcmp(order, "crash")) crash();
    if (!strcmp(order, "exit") || write(done, "", 1) != 1) return count;
  }
}
#endif
