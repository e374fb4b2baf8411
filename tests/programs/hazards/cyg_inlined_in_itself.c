// gcc inlines a recursive function in itself, so one frame has several calls of the same function.
// build: cc -O2 -finstrument-functions
// build: cc -O3 -pg -finstrument-functions
// out: 21
// calls: main=1 fib=67
// edges: main,fib>fib
// ends: fib=returned
#include <stdio.h>

int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

int main(void) {
  int (*volatile function)(int) = fib;
  printf("%d\n", function(8));
  return 0;
}
