#include "utils/message_log.h"

#include "utils/file.h"

#include <fcntl.h>
#include <unistd.h>

namespace tracer {
namespace {

int message_fd = STDERR_FILENO;

} // namespace

void log_messages_to(const std::string& path) {
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  // A standard stream may be closed, and the log must not take its number.
  const int copy = fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy >= 0) message_fd = copy;
}

int message_stream() { return message_fd; }

} // namespace tracer
