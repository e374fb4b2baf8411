// Each kind of C value, in registers and on the stack. A comment with `=>` is a call as `replay` shows it.
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif

TRACED void use(int count, ...) { __asm__ volatile("" ::: "memory"); }

enum Color { RED, GREEN = 5, BLUE = -2 };
enum Mode { READ = 1, WRITE = 2, RUN = 4 };
typedef struct {
  int16_t x, y;
} Small;
typedef struct {
  double weight;
  int32_t id;
} Mixed;
typedef struct {
  float x, y, z;
} Point;
typedef struct {
  int64_t a;
  double b;
  const char* name;
  Small inner;
} Large;
typedef struct {
  unsigned low : 3;
  int high : 9;
  char tag[4];
} Fields;
typedef struct __attribute__((packed)) {
  char first;
  int32_t second;
} Packed;
typedef struct {
  char bytes[300];
} Huge;
typedef union {
  uint32_t bits;
  float real;
} Either;

TRACED int8_t narrow(int8_t a, uint8_t b, int16_t c, uint16_t d, char e, bool f) {
  use(0, a, b, c, d, e, f);
  return a;
}
TRACED uint64_t wide(int a, int64_t b, uint64_t c, int d, int64_t e) {
  use(0, a, b, c, d, e);
  return c;
}
TRACED float reals(float a, double b, float c, int d) {
  use(0, a, b, c, d);
  return c;
}
TRACED long double longest(long double a, int b) {
  use(0, a, b);
  return a;
}
TRACED double crowd(int a, int b, int c, int d, int e, int f, int g, int h, int i, double j, double k,
                    double l, double m, double n, double o, double p, double q, float r, const char* s) {
  use(0, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s);
  return q;
}
TRACED enum Color enums(enum Color a, enum Color b, enum Mode c) {
  use(0, a, b, c);
  return a;
}
TRACED const char* texts(const char* a, const char* b, const char* c) {
  use(0, a, b, c);
  return a;
}
TRACED void pointers(void (*a)(int, ...), void* b, int* c) { use(0, a, b, c); }
TRACED Small small(Small a, int b) {
  use(0, &a, b);
  return a;
}
TRACED Mixed mixed(int a, Mixed b) {
  use(0, a, &b);
  return b;
}
TRACED Point point(Point a, float b) {
  use(0, &a, b);
  return a;
}
TRACED Large large(int a, Large b, int c) {
  use(0, a, &b, c);
  return b;
}
TRACED int late(int a, int b, int c, int d, int e, int f, int g, int h, Large i) {
  use(0, a, b, c, d, e, f, g, h, i.a, i.b, i.name, i.inner.x, i.inner.y);
  return a;
}
TRACED Fields fields(Fields a, Packed b, Either c) {
  use(0, &a, &b, &c);
  return a;
}
TRACED int huge(Huge a, int b) {
  use(0, &a, b);
  return b;
}
TRACED double complex plane(double complex a, float complex b) {
  use(0, &a, &b);
  return a;
}
TRACED double variadic(double a, int b, ...) {
  use(0, a, b);
  return a;
}
TRACED int roomy(int a, double b) {
  char space[70000] __attribute__((aligned(64)));
  use(0, space, a, b);
  return a;
}
TRACED size_t tail(const char* a) {
  use(0, a);
  return strlen(a);
}

int main(void) {
  narrow(-128, 255, -300, 65535, 'x', true); // => narrow(-128, 255, -300, 65535, 'x', true) = -128
  // => wide(-1, -9223372036854775808, 18446744073709551615, 4, 5000000000) = 18446744073709551615
  wide(-1, INT64_MIN, UINT64_MAX, 4, 5000000000);
  reals(0.1f, 1e100, -2, 7); // => reals(0.1, 1e+100, -2.0, 7) = -2.0
  longest(-1.25L, 3);        // => longest(-1.25, 3) = -1.25
  // => crowd(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, "last") = 7.5
  crowd(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5f, "last");
  enums(BLUE, 3, READ | RUN);         // => enums(BLUE, 3, READ|RUN) = BLUE
  texts("a\"b\n\033é\377", "", NULL); // => texts("a\"b\n\x1bé\xff", "", NULL) = "a\"b\n\x1bé\xff"
  pointers(use, (void*)0x1234, NULL); // => pointers(&use, 0x1234, 0)
  small((Small){-1, 2}, 3);           // => small({x: -1, y: 2}, 3) = {x: -1, y: 2}
  mixed(1, (Mixed){2.5, 3});          // => mixed(1, {weight: 2.5, id: 3}) = {weight: 2.5, id: 3}
  point((Point){1, 2, 3}, 4);         // => point({x: 1.0, y: 2.0, z: 3.0}, 4.0) = {x: 1.0, y: 2.0, z: 3.0}
  // => large(1, {a: 2, b: 3.5, name: "n", inner: {x: 4, y: 5}}, 6) = {a: 2, b: 3.5, name: "n", inner: {x: 4, y: 5}}
  large(1, (Large){2, 3.5, "n", {4, 5}}, 6);
  // => late(1, 2, 3, 4, 5, 6, 7, 8, {a: 2, b: 3.5, name: "n", inner: {x: 4, y: 5}}) = 1
  late(1, 2, 3, 4, 5, 6, 7, 8, (Large){2, 3.5, "n", {4, 5}});
  // => fields({low: 5, high: -7, tag: "ab"}, {first: 'p', second: 9}, {bits: 1065353216, real: 1.0}) = {low: 5, high: -7, tag: "ab"}
  fields((Fields){5, -7, "ab"}, (Packed){'p', 9}, (Either){.real = 1});
  huge((Huge){{0}}, 8);        // => huge({...}, 8) = 8
  plane(1 + 2 * I, 3 + 4 * I); // => plane({re: 1.0, im: 2.0}, {re: 3.0, im: 4.0}) = {re: 1.0, im: 2.0}
  variadic(1.5, 2, 3);         // => variadic(1.5, 2, ...) = 1.5
  roomy(1, 2.5);               // => roomy(1, 2.5) = 1
  tail("four");                // => tail("four") = 4
  // => strlen("four") = 4
  return 0;
}
