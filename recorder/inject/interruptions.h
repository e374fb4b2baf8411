// Stopping a thread makes some system calls fail with EINTR, such as epoll_wait and those on a socket with a
// timeout: see signal(7). These make such a call run again instead.
#pragma once

#include "recorder/inject/first_argument.h"

namespace tracer::recorder {

/// Whether the thread will make one as soon as it goes on.
bool is_at_system_call(const Registers& registers, const ProcessMemory& memory);

/// Whether its result is that of a system call, and no signal handler has run since.
bool has_just_made_call(const Registers& registers, const ProcessMemory& memory);

bool is_about_to_handle_signal(const StoppedThread& thread);

/// As soon as the thread has stopped.
void hide_interruption(StoppedThread& thread, const ProcessMemory& memory,
                       const std::optional<SleepingCall>& before);

/// Just before it goes on: gives the failure back if a signal has come that would have caused it.
void show_interruption_if_signalled(StoppedThread& thread);

/// The code that a signal has interrupted.
struct SignalFrame {
  uint64_t pc;
  uint64_t sp;
  uint64_t mask;
};

/// `stack` starts at a whole word. Frames of handlers that have returned may still lie there too.
std::vector<SignalFrame> find_signal_frames(binary::Machine machine, std::string_view stack);

} // namespace tracer::recorder
