// The program is linked with AddressSanitizer, whose runtime expects to be the first library and must stay in force.
// arch: x86-64
// build: cc -O1 -pg -fsanitize=address
// build: cc -O1 -pg -fsanitize=address -static-libasan
// out: sum 176750, guarded 200
// calls: main=1 on_heap=100 on_stack=100 fill=200
// edges: main>on_heap main>on_stack on_heap,on_stack>fill
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#define TRACED __attribute__((noipa))

static int guarded;

TRACED void fill(int* block, int count) {
  for (int i = 0; i < count; i++) block[i] = i + 1;
  guarded += __asan_address_is_poisoned(block + count);
}

TRACED int on_heap(int count) {
  int *block = malloc(count * sizeof *block), sum = 0;
  fill(block, count);
  for (int i = 0; i < count; i++) sum += block[i];
  free(block);
  return sum;
}

TRACED int on_stack(int index) {
  int block[100];
  fill(block, 100);
  return block[index];
}

int main(void) {
  int sum = 0;
  for (int n = 1; n <= 100; n++) sum += on_heap(n) + on_stack(n - 1);
  printf("sum %d, guarded %d\n", sum, guarded);
  return 0;
}
