// Requests that are all quick, except the one in the middle.
#include <stdlib.h>
#include <unistd.h>

__attribute__((noipa)) void handle(int is_slow) {
  if (is_slow) usleep(250000);
}

__attribute__((noipa)) void serve(long requests) {
  for (long i = 0; i < requests; i++) handle(i == requests / 2);
}

int main(int argc, char** argv) {
  serve(atol(argv[1]));
  return 0;
}
