// Keeps the recorder alive through the signals that are meant for the program, and passes them on.
#pragma once

#include "recorder/system/target.h"

#include <csignal>
#include <vector>

namespace tracer::recorder {

inline constexpr int relayed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// Tells whether a signal went to our whole process group, and so has reached the program already. Nothing in
/// the signal says so, but another member of the group will have it too.
class GroupSignalProbe {
public:
  /// Create it before the shared memory, where it would count as a traced process.
  GroupSignalProbe();
  ~GroupSignalProbe();
  GroupSignalProbe(const GroupSignalProbe&) = delete;

  bool also_got(int signal) const;

private:
  Fd socket_;
  int pid_ = -1;
};

/// Only one may exist at a time. Create it after forking the program, which must keep its dispositions.
class SignalRelay {
public:
  /// Each signal, and the end of a child, rings the doorbell.
  SignalRelay(const GroupSignalProbe& group_probe, SharedMemory& memory, Target& target,
              uint32_t program_pid);
  ~SignalRelay();
  SignalRelay(const SignalRelay&) = delete;

  /// Sends the program the signals that only we got.
  void pass_on() const;
  /// For when the program has ended: whether someone has asked us to.
  bool was_asked_to_stop() const;

private:
  void install(int signal, void (*handler)(int, siginfo_t*, void*));

  const GroupSignalProbe& group_probe_;
  Target& target_;
  std::vector<std::pair<int, struct sigaction>> previous_;
};

} // namespace tracer::recorder
