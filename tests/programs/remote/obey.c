// Does what its first argument says, for the tests of how a program is started.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count_signal(int number) { signals += number != 0; }

void tick(void) { usleep(1000); }

void say(const char* text) {
  puts(text);
  fflush(stdout);
}

void* name_thread(void* name) {
  pthread_setname_np(pthread_self(), name);
  tick();
  return NULL;
}

void ask_in_secret(void) {
  struct termios modes;
  struct winsize window;
  char line[64];
  tcgetattr(0, &modes);
  ioctl(1, TIOCGWINSZ, &window);
  modes.c_lflag &= ~ECHO;
  tcsetattr(0, TCSANOW, &modes);
  printf("terminals %d%d%d, %d columns\n", isatty(0), isatty(1), isatty(2), window.ws_col);
  while (fgets(line, sizeof line, stdin)) printf("%zu letters\n", strlen(line) - 1);
}

int main(int argc, char** argv) {
  const char* order = argc > 1 ? argv[1] : "";
  if (!strcmp(order, "arguments"))
    for (int i = 0; i < argc; i++) printf("%s%c", argv[i], 0);
  if (!strcmp(order, "variable")) say(getenv(argv[2]));
  if (!strcmp(order, "pid")) printf("%d\n", getpid());
  if (!strcmp(order, "secret")) ask_in_secret();
  if (!strcmp(order, "abort")) abort();
  if (!strcmp(order, "copy")) {
    char block[4096];
    for (size_t size; (size = fread(block, 1, sizeof block, stdin));) fwrite(block, 1, size, stdout);
    fputs("copied\n", stderr);
    return 42;
  }
  if (!strcmp(order, "alternate"))
    for (int i = 0; i < 200; i++) dprintf(1 + i % 2, "%d\n", i);
  if (!strcmp(order, "flood"))
    for (;;) say("more");
  if (!strcmp(order, "threads"))
    for (int i = 0; i < 100; i++) {
      pthread_t thread;
      pthread_create(&thread, NULL, name_thread, "worker");
      pthread_join(thread, NULL);
    }
  if (!strcmp(order, "catch")) signal(SIGINT, count_signal);
  if (!strcmp(order, "catch") || !strcmp(order, "wait")) {
    for (int i = 0; i < 100; i++) tick();
    printf("%d\n", getpid());
    fflush(stdout);
    while (!signals) tick();
    for (int i = 0; i < 200; i++) tick();
    printf("%d signals\n", signals);
  }
  return 0;
}
