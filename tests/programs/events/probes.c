// SDT probes in the places where a jump is hard to fit. What it prints depends on all the code around them.
#define _SDT_HAS_SEMAPHORES 1
#include <stdint.h>
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE(name)                                                                                      \
  __attribute__((used, section(".probes"))) volatile unsigned short shop_##name##_semaphore
#define APART __attribute__((noinline))

SEMAPHORE(typed);
SEMAPHORE(guarded);
SEMAPHORE(first);
SEMAPHORE(second);
SEMAPHORE(odd);
SEMAPHORE(turn);
SEMAPHORE(falls);
SEMAPHORE(leaf);
SEMAPHORE(flags);

int stock[4] = {10, 20, -30, 40};
volatile int sink;

APART void typed(int8_t small, unsigned short middle, int64_t large, const int* row, long index) {
  STAP_PROBE6(shop, typed, small, middle, large, row[index], stock[1], 7);
  sink = 1;
}

APART void twice(void) {
  STAP_PROBE(shop, first);
  STAP_PROBE(shop, second);
}

APART int before_label(int n) {
  if (n & 1) {
    sink = n;
    STAP_PROBE1(shop, odd, n);
  }
  return sink + n;
}

APART int in_loop(int n) {
  int sum = 0;
  do {
    STAP_PROBE1(shop, turn, n);
    sum += sink + n;
  } while (--n);
  return sum;
}

APART int in_switch(int n) {
  switch (n) {
  case 0: sink += 3; STAP_PROBE(shop, falls); // fall through
  case 1: sink ^= 5;                          // fall through
  case 2: sink += 7;                          // fall through
  case 3: sink *= 3;                          // fall through
  case 4: sink -= 2;                          // fall through
  case 5: sink |= 64;
  }
  return sink;
}

// On x86-64 its locals lie below the stack pointer.
APART int leaf(int n) {
  volatile int locals[24];
  for (int i = 0; i < 24; i++) locals[i] = n + i;
  STAP_PROBE1(shop, leaf, n);
  int sum = 0;
  for (int i = 0; i < 24; i++) sum += locals[i];
  return sum;
}

APART int keeps_flags(long a, long b) {
  long equal = 0;
#if defined(__x86_64__)
  __asm__ volatile("cmp %1, %2\n" STAP_PROBE_ASM(shop, flags, ) "sete %b0\nmovzbl %b0, %k0"
                   : "+&q"(equal)
                   : "r"(a), "r"(b)
                   : "cc");
#elif defined(__aarch64__)
  __asm__ volatile("cmp %1, %2\n" STAP_PROBE_ASM(shop, flags, ) "cset %0, eq"
                   : "+&r"(equal)
                   : "r"(a), "r"(b)
                   : "cc");
#else
  __asm__ volatile("cmp %1, %2\n" STAP_PROBE_ASM(shop, flags, ) "it eq\nmoveq %0, #1"
                   : "+&r"(equal)
                   : "r"(a), "r"(b)
                   : "cc");
#endif
  return (int)equal;
}

int main(int count, char** words) {
  (void)words;
  typed((int8_t)(-4 - count), (unsigned short)(65534 + count), -5000000000 * count, stock, count + 1);
  if (shop_guarded_semaphore) STAP_PROBE1(shop, guarded, count);
  twice();
  for (int n = 0; n < 4; n++) printf("%d ", before_label(n));
  printf("%d ", in_loop(2 + count));
  for (int n = 0; n < 6; n++) printf("%d ", in_switch(n));
  printf("%d ", leaf(count));
  printf("%d %d\n", keeps_flags(count, 1), keeps_flags(count, 2));
}
