#pragma once

#include <string>
#include <string_view>

namespace tracer {

/// `SIGSEGV`, or `signal 40`. The numbers are the same on all supported machines.
std::string signal_name(int signal);

/// `SIGUSR1`, `usr1`, `10`, `SIGRTMIN+2`. Fails with what is accepted.
int parse_signal(std::string_view text);

} // namespace tracer
