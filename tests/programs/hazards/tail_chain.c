// Two functions jump to each other for longer than the recorder keeps a chain.
// build: cc -O2 -pg
// out: 1
// calls: main=1 is_even=1501 is_odd=1500
// edges: main,is_odd>is_even is_even>is_odd
#include <stdio.h>

#define TRACED __attribute__((noipa))

int is_odd(unsigned number);

TRACED int is_even(unsigned number) { return number == 0 ? 1 : is_odd(number - 1); }

TRACED int is_odd(unsigned number) { return number == 0 ? 0 : is_even(number - 1); }

int main(void) {
  printf("%d\n", is_even(3000));
  return 0;
}
