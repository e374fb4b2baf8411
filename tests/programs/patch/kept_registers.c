// gcc knows which registers `leaf` leaves alone, and keeps values in them across the calls.
#include <stdio.h>

static volatile long sink;
static __attribute__((noinline)) void leaf(long value) { sink = value + sink; }

#define EACH(step)                                                                                           \
  step(a) step(b) step(c) step(d) step(e) step(f) step(g) step(h) step(i) step(j) step(k) step(l) step(m)    \
      step(n) step(o) step(p) step(q) step(r) step(s) step(t) step(u) step(v) step(w) step(x) step(y)        \
          step(z)
#define DECLARE(name)                                                                                        \
  unsigned long name = ++sink;                                                                               \
  double name##_real = sink;
#define MIX(name)                                                                                            \
  name = name * 3 + sum;                                                                                     \
  sum += name;                                                                                               \
  name##_real += sum & 7;                                                                                    \
  leaf(name & 1);
#define FOLD(name) sum = sum * 31 + name + (long)name##_real;

int main(void) {
  unsigned long sum = 0;
  EACH(DECLARE)
  for (int round = 0; round < 10; round++) {
    EACH(MIX)
  }
  EACH(FOLD)
  printf("%lx\n", sum);
}
