#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tracer {

/// The one error type. Its text names the file or option, the cause and the next step.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string& message, int exit_status = 0)
      : std::runtime_error(message), exit_status_(exit_status) {}

  /// Zero stands for the command's usual failure status.
  int exit_status() const { return exit_status_; }

private:
  int exit_status_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace tracer
