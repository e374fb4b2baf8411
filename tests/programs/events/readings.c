// For `read=` and -W: touches a known number of pages, changes variables, and moves between CPUs.
// With an argument, it also sleeps and forks.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

int level = 7;
static volatile double ratio = 0.5;
unsigned char mode = 200;
char table[24];
volatile long sink;

APART void touch(char* memory, long pages) {
  for (long i = 0; i < pages; i++) memory[i * getpagesize()] = 1;
}

// When optimised, it ends in a jump.
APART void grow(long pages) {
  char* memory = mmap(0, pages * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * getpagesize(), MADV_NOHUGEPAGE);
  touch(memory, pages);
}

APART void spin(long turns) {
  while (turns--) sink++;
}

APART void tune(int next) {
  level = next;
  ratio *= 3;
}

APART void move_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

APART void nap(void) { usleep(300000); }

APART int spawn(void) { return fork() + (int)(sink & 0); }

int main(int count, char** words) {
  (void)words;
  grow(300);
  spin(10);
  spin(2000000);
  tune(-42);
  tune(-42);
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0, left = 2; cpu < CPU_SETSIZE && left; cpu++) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    move_to(cpu);
    printf("%d ", cpu);
    left--;
  }
  if (count > 1) {
    nap();
    int status = 0;
    if (spawn() == 0) _exit(0);
    if (wait(&status) < 0 || status != 0) return 1;
  }
  printf("%d\n", dup(0)); // No descriptor of the tracer's has taken this number.
}
