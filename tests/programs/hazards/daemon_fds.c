// A daemon closes every inherited descriptor, reuses their numbers, and must find only its own bytes in its files.
// build: cc -O2 -pg
// out: daemon says y, 32 of 32 files are intact
// calls: open_files=1 write_lines=2 write_line=64 mix=128000 serve=1 is_intact=32
// edges: main>open_files write_lines>write_line write_line>mix main>is_intact
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

enum { FILES = 32, MIXES = 2000 };

static int files[FILES];

TRACED unsigned mix(unsigned sum, unsigned value) { return sum + value; }

TRACED void open_files(void) {
  for (int i = 0; i < FILES; i++) {
    char name[16];
    snprintf(name, sizeof name, "%d.log", i);
    files[i] = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
  }
}

TRACED int write_line(int i, const char* who) {
  unsigned sum = 0;
  for (int n = 0; n < MIXES; n++) sum = mix(sum, i);
  return dprintf(files[i], "%s %u\n", who, sum) > 0;
}

TRACED int write_lines(const char* who) {
  int written = 0;
  for (int i = 0; i < FILES; i++) written += write_line(i, who);
  return written == FILES;
}

TRACED char serve(void) { return setsid() > 0 && write_lines("daemon") ? 'y' : 'n'; }

TRACED int is_intact(int i) {
  char want[64], got[64];
  int size = snprintf(want, sizeof want, "parent %d\ndaemon %d\n", i * MIXES, i * MIXES);
  return pread(files[i], got, sizeof got, 0) == size && memcmp(got, want, size) == 0;
}

int main(void) {
  closefrom(3);
  mkdir("spool", 0700);
  if (chdir("spool")) return 1;
  open_files();
  int channel[2];
  if (!write_lines("parent") || pipe(channel)) return 1;
  if (fork() == 0) {
    char verdict = serve();
    return write(channel[1], &verdict, 1) != 1;
  }
  close(channel[1]);
  char said[16] = ""; /* the end of the pipe's data is the end of the daemon */
  if (!fgets(said, sizeof said, fdopen(channel[0], "r"))) return 1;
  int intact = 0;
  for (int i = 0; i < FILES; i++) intact += is_intact(i);
  printf("daemon says %s, %d of %d files are intact\n", said, intact, FILES);
  return 0;
}
