// For stepping through in a debugger. The test knows its line numbers.
#include <stdio.h>
int leaf(int n) {
  int twice = n * 2;
  return twice;
}
int middle(int n) {
  int a = leaf(n);
  int b = leaf(a);
  printf("%d\n", b);
  return a + b;
}
int main(void) {
  int sum = middle(5);
  printf("%d\n", sum);
  return 0;
}
