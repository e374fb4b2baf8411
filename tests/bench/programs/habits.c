// Usage: habits KIND COUNT. Each kind is something that real programs do a lot of.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

TRACED long scale(int factor, long amount) { return factor ^ amount; }
TRACED int initial(const char* name) { return *name; }

TRACED long clutter(int depth) { return depth ? clutter(depth - 1) * 3 + clutter(depth - 1) / 2 : 1; }
TRACED long of_interest(void) { return clutter(2) - 1; }

TRACED int with_large_buffer(void) {
  char buffer[600 << 10];
  buffer[0] = 'x';
  return initial(buffer) - 1;
}

TRACED int with_buffer_of(long size) {
  char buffer[size];
  buffer[0] = 'x';
  return initial(buffer) - 1;
}

TRACED size_t duplicate(const char* text) {
  char* copy = strdup(text);
  const size_t length = strlen(copy) + strcspn(copy, "/");
  free(copy);
  return length;
}

static void* short_life(void* unused) {
  for (int i = 0; i < 10; i++) scale(i, 0);
  return unused;
}

static void start_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, short_life, NULL) != 0 || pthread_join(thread, NULL) != 0) abort();
}

static void start_child(const char* program) {
  if (fork() == 0) {
    if (program) execl(program, program, NULL);
    _exit(short_life(NULL) || program);
  }
  int status = 1;
  if (wait(&status) < 0 || status != 0) abort();
}

int main(int argc, char** argv) {
  if (argc != 3) return short_life(NULL) != NULL;
  const char* kind = argv[1];
  const long count = atol(argv[2]);
#define REPEAT(name, statement)                                                                              \
  if (!strcmp(kind, name))                                                                                   \
    for (long i = 0; i < count; i++) statement
  REPEAT("values", scale(initial("a name"), i));
  REPEAT("phases", i < count / 2 ? scale(1, i) : i % 100 ? 0 : clutter(12));
  REPEAT("clutter", (clutter(12), of_interest()));
  REPEAT("far", with_large_buffer());
  REPEAT("sizes", with_buffer_of(1 + i % 1000));
  REPEAT("library", duplicate(argv[0]));
  REPEAT("threads", start_thread());
  REPEAT("forks", start_child(NULL));
  REPEAT("execs", start_child(argv[0]));
  return 0;
}
