// One function for each prologue shape that makes the saved return address hard to find.
// build: cc -O0 -pg
// build: cc -O2 -pg
// build: cc -Os -pg
// build: cc -O2 -pg -fstack-clash-protection -fstack-protector-all
// build: clang -O0 -pg
// build: clang -O2 -pg
// out: 0 wrong
// calls: main=1 leaf=3 tail_call=3 tail_target=3 varargs=3 big_argument=3 over_aligned=3
// calls: huge_frame=3 with_alloca=3 eight_doubles=3 float_aggregate=3 wide_result=3
// calls: struct_result=3 recurse=18 enclosing=3 nested=6 fill=12 check=39
// edges: main>leaf main>tail_call main,tail_call>tail_target main>varargs main>big_argument
// edges: main>over_aligned main>huge_frame main>with_alloca main>eight_doubles main>float_aggregate
// edges: main>wide_result main>struct_result main,recurse>recurse main>enclosing enclosing>nested
// edges: main,over_aligned,huge_frame,with_alloca>fill main>check
#include <alloca.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __clang__
#define TRACED __attribute__((noinline, weak)) /* weak hides the body from callers, as noipa does */
#else
#define TRACED __attribute__((noipa))
#endif

struct big {
  int v[40];
};
struct quad {
  float a, b, c, d;
};

static int wrong;

TRACED void check(const char* what, int ok) {
  if (!ok) printf("%s is wrong\n", what);
  wrong += !ok;
}

TRACED void fill(int* v, int count, int first) {
  for (int i = 0; i < count; i++) v[i] = first + i;
}

TRACED int leaf(int a, int b, int c, int d) { return a + 10 * b + 100 * c + 1000 * d; }

TRACED int tail_target(int a, int b) { return 10 * a + b; }

TRACED int tail_call(int a, int b) { return tail_target(b, a + 1); }

TRACED double varargs(int pairs, ...) {
  va_list list;
  va_start(list, pairs);
  double sum = 0;
  while (pairs--) {
    sum = 4 * sum + va_arg(list, int);
    sum = 4 * sum + va_arg(list, double);
  }
  va_end(list);
  return sum;
}

TRACED int big_argument(int before, struct big big, int after) {
  int sum = 0;
  for (int i = 0; i < 40; i++) sum += (i + 1) * big.v[i];
  return before * sum + after;
}

TRACED int over_aligned(int first) {
  _Alignas(128) int v[8];
  volatile uintptr_t address = (uintptr_t)v;
  fill(v, 8, first);
  return address % 128 ? -1 : v[7];
}

TRACED int huge_frame(int first) {
  int v[17500];
  fill(v, 17500, first);
  return v[0] + v[17499];
}

TRACED int with_alloca(int count, int first) {
  int* v = alloca(count * sizeof *v);
  fill(v, count, first);
  return v[count - 1];
}

TRACED double eight_doubles(double a, double b, double c, double d, double e, double f, double g, double h) {
  return a + 2 * b + 4 * c + 8 * d + 16 * e + 32 * f + 64 * g + 128 * h;
}

TRACED struct quad float_aggregate(struct quad q, float k) {
  return (struct quad){q.d * k, q.c * k, q.b * k, q.a * k};
}

TRACED uint64_t wide_result(uint32_t low, uint64_t x) { return (x << 8) + low; }

TRACED struct big struct_result(int first, int step) {
  struct big big;
  for (int i = 0; i < 40; i++) big.v[i] = first + step * i;
  return big;
}

TRACED int recurse(int depth, int base) {
  if (depth == 0) return base;
  volatile int below = recurse(depth - 1, base);
  return 2 * below + depth;
}

#ifdef __clang__ /* which has no nested functions */
TRACED int nested(int x, int captured) { return x * captured; }
#define nested(x) nested(x, captured)
#endif

TRACED int enclosing(int captured) {
#ifndef __clang__
  auto int nested(int) __asm__("nested"); /* a symbol without a numeric suffix */
  TRACED int nested(int x) { return x * captured; }
#endif
  return nested(3) + nested(40);
}

int main(void) {
  for (int n = 1; n <= 3; n++) {
    check("leaf", leaf(n, 4, 5, 6) == 6540 + n);
    check("tail_call", tail_call(n, 7) == 71 + n);
    check("varargs", varargs(6, n, .5, 2, 1.5, 3, 2.5, 4, 3.5, 5, 4.5, 6, 5.5) == 4194304. * n + 1211685.5);
    struct big big;
    fill(big.v, 40, n);
    check("big_argument", big_argument(3, big, 5) == 3 * (820 * n + 21320) + 5);
    check("over_aligned", over_aligned(n) == n + 7);
    check("huge_frame", huge_frame(n) == 2 * n + 17499);
    check("with_alloca", with_alloca(100 * n, 5) == 100 * n + 4);
    check("eight_doubles", eight_doubles(n, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5) == n + 1919);
    struct quad q = float_aggregate((struct quad){n, 4, 6, 8}, 1.5f);
    check("float_aggregate", q.a == 12 && q.b == 9 && q.c == 6 && q.d == 1.5f * n);
    check("wide_result", wide_result(n, 0x123456789abcde) == 0x123456789abcde00u + n);
    big = struct_result(n, 7);
    int matches = 0;
    for (int i = 0; i < 40; i++) matches += big.v[i] == n + 7 * i;
    check("struct_result", matches == 40);
    check("recurse", recurse(5, n) == 32 * n + 57);
    check("enclosing", enclosing(n) == 43 * n);
  }
  printf("%d wrong\n", wrong);
  return 0;
}
