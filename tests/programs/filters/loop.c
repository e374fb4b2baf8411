// Calls `work` as often as its argument says.
#include <stdlib.h>

#ifdef SHIFTED
void padding(void) {}
#endif
void work(void) {}
int main(int argc, char** argv) {
  for (int i = atoi(argv[1]); i > 0; i--) work();
}
