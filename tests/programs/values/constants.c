// Each call in `main` is written as the trace should show it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int counter;
void show(int* variable, int mode) { *variable = mode; }

int main(void) {
  open("absent", O_RDWR | O_APPEND | O_DIRECTORY | O_CLOEXEC);
  open("absent", O_WRONLY | O_TRUNC | O_NONBLOCK | O_NOFOLLOW);
  open("absent", O_WRONLY | O_DIRECT);
  chmod("absent", 0644);
  access("absent", R_OK | X_OK);
  lseek(-1, 0, SEEK_END);
  mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  raise(SIGWINCH);
  raise(0);
  clock_getres(CLOCK_BOOTTIME, 0);
  socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, -1);
  dlopen("./absent", RTLD_NOW | RTLD_GLOBAL);
  show(&counter, 0755);
}
