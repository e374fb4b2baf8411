// What library calls move and why they fail. A comment with `=>` is a call as `replay` shows it, in order.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define TEN "0123456789"
#define FIFTY TEN TEN TEN TEN TEN

void say(const char* format, ...) {
  va_list list;
  va_start(list, format);
  vsnprintf(0, 0, format, list);
  va_end(list);
}

int main(void) {
  char room[16];
  int ends[2];
  long signals[32];
  open("absent", O_RDONLY);                    // => open("absent", O_RDONLY) = -1 ENOENT
  open("absent/file", O_RDWR | O_CREAT, 0640); // => open("absent/file", O_RDWR|O_CREAT, 0640) = -1 ENOENT
  fopen("absent", "r");                        // => fopen("absent", "r") = 0 ENOENT
  getenv("ABSENT");                            // => getenv("ABSENT") = NULL
  unlinkat(AT_FDCWD, "absent", AT_REMOVEDIR);  // => unlinkat(AT_FDCWD, "absent", AT_REMOVEDIR) = -1 ENOENT
  dup2(2, 50);                                 // => dup2(2, 50) = 50
  if (errno != ENOENT) return 1;
  pthread_sigmask(7, (sigset_t*)signals, 0); // => pthread_sigmask(7, ADDRESS, 0) = EINVAL

  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends); // => socketpair(AF_UNIX, SOCK_DGRAM, 0, ADDRESS) = 0
  dup2(ends[0], 51);                        // => dup2(ANY, 51) = 51
  dup2(ends[1], 52);                        // => dup2(ANY, 52) = 52
  write(51, "a\0b\nunsent", 4);             // => write(51, "a\x00b\n", 4) = 4
  read(52, room, 16);                       // => read(52, ADDRESS, 16) = 4 "a\x00b\n"
  read(-1, room, 16);                       // => read(-1, ADDRESS, 16) = -1 EBADF
  send(51, "second", 6, MSG_DONTWAIT);      // => send(51, "second", 6, MSG_DONTWAIT) = 6
  recv(52, room, 3, MSG_TRUNC);             // => recv(52, ADDRESS, 3, MSG_TRUNC) = 6 "sec"
  write(-1, FIFTY FIFTY FIFTY, 150);        // => write(-1, "ANY234567"..., 150) = -1 EBADF
  FILE* file = fopen("file", "w+");         // => fopen("file", "w+") = ADDRESS
  fwrite("abcdefgh", 2, 3, file);           // => fwrite("abcdef", 2, 3, ADDRESS) = 3
  fseek(file, 0, SEEK_SET);                 // => fseek(ADDRESS, 0, SEEK_SET) = 0
  fread(room, 4, 4, file);                  // => fread(ADDRESS, 4, 4, ADDRESS) = 1 "abcd"

  snprintf(0, 0, "100%%"); // => snprintf(0, 0, "100%%") = 4
  // => snprintf(0, 0, "%d %lld %hhu %#x %o %c %zu %p", -1, -5000000000, 255, 0xff, 017, 'c', 7, 0x10) = ANY
  snprintf(0, 0, "%d %lld %hhu %#x %o %c %zu %p", -1, -5000000000LL, -1, 255, 15, 'c', (size_t)7, (void*)16);
  // => snprintf(0, 0, "%g%g%g%g%g%g%g%g%d%g%Lg%s", 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9, 0.5, 1.5, "z") = 16
  snprintf(0, 0, "%g%g%g%g%g%g%g%g%d%g%Lg%s", 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9, 0.5, 1.5L, "z");
  // => snprintf(0, 0, "%.*s %-*.2s %s %m", 3, "abc", 4, "gh", NULL) = ANY
  snprintf(0, 0, "%.*s %-*.2s %s %m", 3, "abcdef", 4, "ghi", (char*)0);
  snprintf(0, 0, "%2$d %1$s", "a", 1); // => snprintf(0, 0, "%2$d %1$s", ...) = 3
  // => snprintf(0, 0, "%s%s%d", "ANY234567"..., "ANY"..., ...) = 301
  snprintf(0, 0, "%s%s%d", FIFTY FIFTY FIFTY, FIFTY FIFTY FIFTY, 1);
  snprintf(0, 0, FIFTY FIFTY FIFTY "%d", 5); // => snprintf(0, 0, "ANY"..., 5) = 151
  dprintf(-1, "%f %d", 0.25, 1);             // => dprintf(-1, "%f %d", 0.25, 1) = -1 EBADF
  // => vsnprintf(0, 0, "%d%lld%g%s%d%d%d%d%d%Lg", 1, 2, 3.5, "4", 5, 6, 7, 8, 9, 0.5) = 14
  say("%d%lld%g%s%d%d%d%d%d%Lg", 1, 2LL, 3.5, "4", 5, 6, 7, 8, 9, 0.5L);
}
