// One thread passes a string whose page another keeps taking away, by a bare system call.
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char* text;
static volatile int is_done;

void take(const char* text) {}

static void protect(long protection) {
  long number = SYS_mprotect;
  asm volatile("syscall" : "+a"(number) : "D"(text), "S"(4096L), "d"(protection) : "rcx", "r11", "memory");
}

static void* flicker(void* unused) {
  while (!is_done) protect(PROT_NONE), protect(PROT_READ);
  return unused;
}

int main(void) {
  text = strcpy(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "here");
  pthread_t thread;
  pthread_create(&thread, NULL, flicker, NULL);
  for (int i = 0; i < 20000; i++) take(text);
  is_done = 1;
  return pthread_join(thread, NULL);
}
