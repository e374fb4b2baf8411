#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tracer {

/// From signal 1 on, without the real-time ones.
std::span<const std::string_view> standard_signal_names();

/// `SIGSEGV`, or `signal 40`. The numbers are the same on all supported machines.
std::string signal_name(int signal);

/// `SIGUSR1`, `usr1`, `10`, `SIGRTMIN+2`. Fails with what is accepted.
int parse_signal(std::string_view text);

} // namespace tracer
