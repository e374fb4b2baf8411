// Takes orders as obedient.c does. Each of them needs the recorder in some way.
#if defined(SMALL)
int plugin(int x) { return x + 1; }
#elif defined(LARGE)
int plugin(int x) {
  volatile int large[100] = {x};
  return large[0] + 1;
}
#else
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

static jmp_buf target;
static int jumps;

UNTRACED static void answer(void) {
  printf("%d 0\n", getpid());
  fflush(stdout);
}

TRACED void* tick(void* unused) { return unused; }
TRACED void* after(void* unused) { return unused; }
TRACED void escape(void) { longjmp(target, 1); }

UNTRACED static void repeat(long count) {
  for (volatile long left = count; left > 0; left--)
    if (!jumps)
      tick(NULL);
    else if (!setjmp(target))
      escape();
}

TRACED void first(long count) { repeat(count); }

TRACED long ping(long count);
TRACED long pong(long count) { return ping(count); }
TRACED long ping(long count) { return count ? pong(count - 1) : 0; }

TRACED void deeper(long count) {
  first(count);
  after(NULL);
}

// Stays open until the next order.
TRACED void second(long count) {
  repeat(count);
  answer();
  if (scanf("%*s %ld", &count) == 1) after(NULL);
}

TRACED void load(const char* name) {
  static void* library;
  if (library) dlclose(library);
  library = dlopen(name, RTLD_NOW);
  if (((int (*)(int))dlsym(library, "plugin"))(1) != 2) abort();
}

TRACED void spawn(char* program) {
  if (fork() == 0) execl(program, program, "child", NULL);
  int status;
  if (wait(&status) < 0 || status != 0) abort();
}

TRACED void run_threads(long count) {
  for (pthread_t thread; count > 0; count--) {
    pthread_create(&thread, NULL, tick, NULL);
    pthread_join(thread, NULL);
  }
}

int main(int argc, char** argv) {
  if (argc > 1) return tick(NULL) != NULL;
  char order[16 * argc]; // So that it has a frame pointer in any build.
  for (long count; scanf("%15s %ld", order, &count) == 2; answer()) {
    if (!strcmp(order, "jumps")) jumps = 1;
    if (!strcmp(order, "stay")) first(count), second(count);
    // The end of `first` may open the last few words of a full ring to new calls. Here, `second` gets none.
    if (!strcmp(order, "overstay")) first(count), repeat(1000), second(count);
    if (!strcmp(order, "first")) first(count);
    if (!strcmp(order, "ping")) ping(count);
    if (!strcmp(order, "deeper")) deeper(count);
    if (!strcmp(order, "after")) after(NULL);
    if (!strcmp(order, "small")) load("./libsmall.so");
    if (!strcmp(order, "large")) load("./liblarge.so");
    if (!strcmp(order, "spawn")) spawn(argv[0]);
    if (!strcmp(order, "threads")) run_threads(count);
  }
}
#endif
