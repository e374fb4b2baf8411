// Calls for conditions to tell apart. `step` shows what runs beneath each.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum kind { GET, PUT };
struct request {
  enum kind kind;
  const char* path;
  unsigned urgent : 1;
};

void step(int id) {}

int handle(int id, struct request* request, float weight) {
  step(id);
  return open(request->path, request->kind == PUT ? O_WRONLY | O_APPEND : O_RDONLY) < 0 ? -id : 0;
}

void serve(int id, enum kind kind, const char* path) {
  handle(id, &(struct request){kind, path, id == 2}, id / 10.0f);
  snprintf(NULL, 0, "%s %d", path, id);
}

int busy(int calls) {
  for (int i = 0; i < calls; i++) step(0);
  return 0;
}

int main(int count, char** words) {
  serve(1, GET, "/dev/null");
  serve(2, GET, "no;such,\"file\"");
  serve(3, PUT, "/");
  serve(4, PUT, "/dev/null");
  return count > 1 ? busy(atoi(words[1])) : 0;
}
