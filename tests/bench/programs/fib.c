// Worst case for a tracer: nothing but calls. fib(33) makes 11,405,773 of them.
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) long fib(long n) {
  if (n < 2) return n;
  long a = fib(n - 1);
  __asm__ volatile("" : "+r"(a));
  long b = fib(n - 2);
  __asm__ volatile("" : "+r"(b));
  return a + b;
}
int main(int argc, char** argv) { printf("%ld\n", fib(atol(argv[1]))); }
