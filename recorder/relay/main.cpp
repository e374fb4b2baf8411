// tracer-relay, which `record --remote` copies to a board. It speaks on its standard input and output.
#include "recorder/relay/relay.h"
#include "utils/error.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace tracer {
namespace {

/// A recording may outlast the login, and ssh waits for the process that it has started. So we go on in a
/// child, with a session of its own, and the parent ends once that closes the descriptor which this returns.
Fd leave_parent_to_ssh() {
  int ends[2];
  pid_t child = -1;
  if (pipe2(ends, O_CLOEXEC) != 0 || (child = fork()) < 0) fail("it can't fork: {}", errno_text(errno));
  if (child == 0) {
    close(ends[0]);
    setsid();
    return Fd(ends[1]);
  }
  for (const int fd : {ends[1], STDIN_FILENO, STDOUT_FILENO}) close(fd);
  char byte = 0;
  _exit(read(ends[0], &byte, 1) == 0 ? 0 : 1);
}

} // namespace
} // namespace tracer

int main() {
  try {
    tracer::recorder::remote::Relay(tracer::leave_parent_to_ssh()).run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracer-relay: %s\n", error.what());
    return 1;
  }
}
