// build: cc -O1 -march=armv8-a+sve -pthread
// arch: aarch64
// record: -P leaf
// out: kept
// calls: leaf=1
// A caller counts on SVE registers that it knows its callee to leave alone. It is the thread's first traced call.
#include <pthread.h>
#include <stdio.h>

__attribute__((noinline, used)) int leaf(int number) { return number + 1; }

static void* count_lost_lanes(void* unused) {
  void* lost;
  __asm__ volatile("ptrue p3.b; dup z20.b, #7; bl leaf; ptrue p0.b; cmpne p1.b, p0/z, z20.b, #7;"
                   "orn p1.b, p0/z, p1.b, p3.b; cntp %0, p0, p1.b"
                   : "=r"(lost)::"x0", "x16", "x17", "x30", "v20", "cc", "memory");
  return lost;
}

int main(void) {
  pthread_t thread;
  void* lost;
  pthread_create(&thread, NULL, count_lost_lanes, NULL);
  pthread_join(thread, &lost);
  puts(lost ? "lost" : "kept");
}
