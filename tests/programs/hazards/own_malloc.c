// The program has its own traced allocator, which nothing may call behind its back, even on a thread's first call.
// build: cc -O2 -pg -fno-builtin -pthread
// out: main: sum 1225, 0 unexpected\nthread: sum 1225, 0 unexpected
// calls: main=1 exercise=2 grow=100 realloc=100 idle=200000
// edges: exercise>grow grow>realloc exercise>idle
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

enum { HEADER = 16, GROWTHS = 50, IDLES = 100000 };

static _Alignas(HEADER) char arena[64 << 20];
static atomic_size_t used;
static atomic_int allocator_calls;

/* Blocks start with their size and are never reused, so new ones hold zeros. */
UNTRACED static void* take(size_t size) {
  allocator_calls++;
  if (size > sizeof arena) return NULL;
  size_t span = (size / HEADER + 2) * HEADER, start = atomic_fetch_add(&used, span);
  if (start + span > sizeof arena) return NULL;
  memcpy(arena + start, &size, sizeof size);
  return arena + start + HEADER;
}

TRACED void* malloc(size_t size) { return take(size); }

TRACED void* calloc(size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? NULL : take(size);
}

TRACED void* realloc(void* old, size_t size) {
  size_t old_size = 0;
  void* block = take(size);
  if (old) memcpy(&old_size, (char*)old - HEADER, sizeof old_size);
  if (old && block) memcpy(block, old, old_size < size ? old_size : size);
  return block;
}

TRACED void free(void* block) {
  (void)block;
  allocator_calls++;
}

TRACED int* grow(int* list, int length) {
  list = realloc(list, (length + 1) * sizeof *list);
  list[length] = length;
  return list;
}

TRACED void idle(void) {}

TRACED int exercise(void) {
  int *list = NULL, sum = 0;
  for (int i = 0; i < GROWTHS; i++) list = grow(list, i);
  for (int i = 0; i < IDLES; i++) idle();
  for (int i = 0; i < GROWTHS; i++) sum += list[i];
  free(list);
  return sum;
}

/* Untraced, so that a thread's first traced call falls between the two readings. */
UNTRACED static void* measure(void* who) {
  int before = allocator_calls, sum = exercise();
  printf("%s: sum %d, %d unexpected\n", (char*)who, sum, allocator_calls - before - (GROWTHS + 1));
  return NULL;
}

int main(void) {
  measure("main");
  pthread_t thread;
  pthread_create(&thread, NULL, measure, "thread");
  pthread_join(thread, NULL);
  return 0;
}
