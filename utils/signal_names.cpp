#include "utils/signal_names.h"

#include "utils/error.h"
#include "utils/text.h"

#include <charconv>

namespace tracer {
namespace {

constexpr std::string_view names[] = {
    "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",   "SIGTRAP", "SIGABRT", "SIGBUS",  "SIGFPE",
    "SIGKILL", "SIGUSR1",   "SIGSEGV", "SIGUSR2",  "SIGPIPE", "SIGALRM", "SIGTERM", "SIGSTKFLT",
    "SIGCHLD", "SIGCONT",   "SIGSTOP", "SIGTSTP",  "SIGTTIN", "SIGTTOU", "SIGURG",  "SIGXCPU",
    "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGIO",   "SIGPWR",  "SIGSYS"};
constexpr int named_count = std::size(names);
/// The C library reserves the two real-time signals below this one.
constexpr int first_real_time = 34;
constexpr int last_real_time = 64;

/// Zero for empty text. Text that is no number gives a value that is out of range.
int number_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  short number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return text.empty() || (end == text.end() && error == std::errc()) ? number : 2 * last_real_time;
}

} // namespace

std::span<const std::string_view> standard_signal_names() { return names; }

std::string signal_name(int signal) {
  return signal >= 1 && signal <= named_count ? std::string(names[signal - 1])
                                              : fmt::format("signal {}", signal);
}

int parse_signal(std::string_view text) {
  std::string word = lowercase(trim(text));
  if (word.starts_with("sig")) word.erase(0, 3);
  for (int signal = 1; signal <= named_count; signal++)
    if (word == lowercase(names[signal - 1].substr(3)) || word == std::to_string(signal)) return signal;
  const int base = word.starts_with("rtmin")   ? first_real_time
                   : word.starts_with("rtmax") ? last_real_time
                                               : 0;
  const int signal = base + number_in(base ? word.substr(5) : word);
  if (signal < first_real_time || signal > last_real_time)
    fail("'{}' is not a signal: write one such as SIGUSR1, 10 or SIGRTMIN+2", text);
  return signal;
}

} // namespace tracer
