// Has the runtime do work with signals blocked, at each distance from the end of the stack. Where that overflows,
// the program's handler must still get the signal.
// build: cc -O1 -pg -pthread
// arch: x86-64 thumb aarch64
// record: --ring 64K
// out: survived
// open: yes
// replay: no
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define TRACED __attribute__((noipa))

enum { GUARD = 64 << 10, SIZE = 256 << 10 };

static sigjmp_buf recovery;
static char* stack_end;

TRACED void on_overflow(int number) { siglongjmp(recovery, number); }

TRACED void tick(void) {}

TRACED void work(int calls) {
  prctl(PR_SET_NAME, "deep");
  for (int i = 0; i < calls; i++) tick();
}

TRACED void work_with_room(long room) {
  if (sigsetjmp(recovery, 1)) return;
  *(volatile char*)alloca((char*)__builtin_frame_address(0) - stack_end - room) = 0;
  work(9000);
}

TRACED void* worker(void* unused) {
  static char spare[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
  work(200000);
  work_with_room(SIZE / 2);
  for (long room = 5 << 10; room > 256; room -= 64) work_with_room(room);
  puts("survived");
  return unused;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
  stack_end = (char*)mmap(NULL, GUARD + SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + GUARD;
  mprotect(stack_end, SIZE, PROT_READ | PROT_WRITE);
  pthread_attr_t own_stack;
  pthread_attr_init(&own_stack);
  pthread_attr_setstack(&own_stack, stack_end, SIZE);
  pthread_t thread;
  return pthread_create(&thread, &own_stack, worker, NULL) || pthread_join(thread, NULL);
}
