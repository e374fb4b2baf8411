// Obeys one order a line, and prints each signal that it gets, with its value.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void on_signal(int number, siginfo_t* info, void* context) {
  const int value = info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;
  if (dprintf(1, "signal %d %d\n", number, value) < 0) _exit(1); // Or SIGPIPE would bring us back for ever.
}

__attribute__((noipa)) void work(void) {}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  dprintf(1, "pid %d\n", getpid());
  char order[16];
  for (int number; scanf("%15s %d", order, &number) == 2;) {
    if (!strcmp(order, "catch")) sigaction(number, &action, NULL);
    if (!strcmp(order, "raise")) signal(number, SIG_DFL), raise(number);
    if (!strcmp(order, "parent")) kill(getppid(), number);
    if (!strcmp(order, "close")) close(number);
    for (int i = 0; !strcmp(order, "work") && i < number; i++) work();
    dprintf(1, "done\n");
  }
  return 0;
}
