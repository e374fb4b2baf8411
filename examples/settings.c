// Loads its settings from three places, and doesn't say why some are missing.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct layer {
  int rank;
  const char* path;
};

static int loaded;

static int load(const struct layer* layer, int* count) {
  char start[12];
  int fd = open(layer->path, O_RDONLY);
  if (fd < 0) return -1;
  long size = read(fd, start, sizeof start);
  close(fd);
  if (size < 0) return -1;
  ++*count;
  return 0;
}

int main(void) {
  load(&(struct layer){1, "examples/settings.c"}, &loaded);
  load(&(struct layer){2, "settings.local"}, &loaded);
  load(&(struct layer){3, "examples"}, &loaded);
  printf("%d of %d layers loaded\n", loaded, 3);
}
