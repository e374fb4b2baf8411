// The program that tests/data/format-1-values.data was recorded from.
#include <stddef.h>

enum access { READ = 1, RUN = 4 };
struct item {
  const char* name;
  short sizes[2];
  unsigned level : 3;
  union {
    int whole;
    float real;
  };
};

int twice(int n) { return 2 * n; }
int apply(int (*function)(int), int n) { return function(n); }
struct item make(const char* name, enum access access) {
  return (struct item){name, {access, -1}, 5, {0}};
}
double weigh(struct item item, double by, ...) { return item.level * by; }

int main(void) { return weigh(make("box", READ | RUN), 0.5, NULL) > apply(twice, 21) + twice(-4); }
