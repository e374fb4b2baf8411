#include "trace/process_end.h"

#include "utils/signal_names.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

namespace tracer::trace {

bool is_crash(uint32_t signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS;
}

std::string describe_signal(uint32_t signal) {
  return fmt::format("{} ({})", signal_name(static_cast<int>(signal)), strsignal(static_cast<int>(signal)));
}

std::string describe_process_end(const ProcessEnd& end) {
  std::string text = fmt::format("process {}{} was ended by {}", end.pid,
                                 end.name.empty() ? "" : " (" + end.name + ")", describe_signal(end.signal));
  if (end.crashed_tid && (end.is_guess || end.crashed_tid != end.pid))
    text += fmt::format("{} in thread {}", end.is_guess ? ", probably" : "", end.crashed_tid);
  return text;
}

} // namespace tracer::trace
