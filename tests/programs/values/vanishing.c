// Passes strings from each kind of memory that the runtime remembers as readable, before and after it is taken
// away.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { page = 1 << 16, hidden = PROT_NONE, usual = PROT_READ | PROT_WRITE };

void there(const char* text) {}
void gone(const char* text) {}

static char* show(char* memory) {
  there(strcpy(memory, "here"));
  return memory;
}

static char* page_in(char* memory) { return memory + -(size_t)memory % page; }

static void protect(char* memory) {
  mprotect(show(memory), page, hidden);
  gone(memory);
  mprotect(memory, page, usual);
  syscall(SYS_mprotect, show(memory), page, hidden);
  gone(memory);
  mprotect(memory, page, usual);
}

static void* use_stack_and_heap(void* unused) {
  char buffer[2 * page];
  protect(page_in(buffer));
  protect(page_in(malloc(2 * page)));
  return unused;
}

static void take_away_data(void) {
  static char data[5 * page];
  char* first = page_in(data);
  protect(first);
  munmap(show(first), page);
  gone(first);
  mmap(show(first + page), page, hidden, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  gone(first + page);
  mremap(show(first + 2 * page), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, first + 3 * page);
  gone(first + 2 * page);
}

/// The C library does these by itself.
static void let_malloc_take_away(void) {
  char* mapped = show(malloc(64 * page));
  free(mapped);
  gone(mapped);
  char* top = malloc(8 * page);
  char* last = show(top + 7 * page);
  free(top);
  malloc_trim(0);
  if (last > (char*)sbrk(0) && msync(page_in(last), 1, MS_ASYNC) != 0)
    gone(last);
  else
    gone((char*)1); // An emulator keeps the pages.
}

int main(void) {
  mallopt(M_MMAP_THRESHOLD, 32 * page);
  take_away_data();
  use_stack_and_heap(NULL);
  let_malloc_take_away();
  pthread_t thread;
  pthread_create(&thread, NULL, use_stack_and_heap, NULL);
  pthread_join(thread, NULL);
  let_malloc_take_away();
}
