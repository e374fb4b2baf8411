// For -A and -R, without debug information.
#include <stdio.h>

long integers(long a, long b, int c, long d, long e, long f, long g, long h, long i) { return c; }
double mixed(const char* a, double b, char c, double d, void* e) { return d; }

int main(void) {
  integers(-5, 0x123456, -1, 255, 5, 6, 7, 8, 9);
  mixed("text", 1.5, 'x', 2.5, main);
  puts("hello");
  return 0;
}
