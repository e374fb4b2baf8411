// gcc -pg -o hello hello.c && tracer ./hello
#include <stdio.h>
#include <unistd.h>

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static void think(void) { usleep(2000); }

static void greet(const char* name) {
  think();
  printf("Hello, %s: %d\n", name, fibonacci(2));
}

int main(void) {
  greet("world");
  return 0;
}
