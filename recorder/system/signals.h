// Makes the recorder stand in for the program: signals that we get go to it, and we stop and die as it does.
#pragma once

#include "recorder/system/deputy.h"
#include "recorder/system/target.h"

#include <pthread.h>

#include <csignal>
#include <vector>

namespace tracer::recorder {

/// An idle child in our process group. A signal doesn't say whether it went to the whole group, and so has
/// reached the program already, but if it did the probe has it too. The probe also runs while we are stopped.
class GroupSignalProbe {
public:
  /// Create it before the shared memory, where it would count as a traced process.
  GroupSignalProbe();
  ~GroupSignalProbe();
  GroupSignalProbe(const GroupSignalProbe&) = delete;

  int pid() const { return pid_; }
  /// Returns once it has closed the descriptors that it inherited.
  void await_start() const { read_answer(); }
  /// The signals that it has got since the last call. If there are none, it first waits this long for one.
  std::vector<Signal> take_signals(int patience_ms) const;
  /// From now on it sends us SIGCONT whenever this process is not stopped. Zero ends that.
  void continue_us_with(uint32_t pid) const;

private:
  std::vector<Signal> read_answer() const;

  Fd socket_;
  int pid_ = -1;
};

/// A thread that rings the doorbell whenever a signal comes. They are all blocked, so none would end our
/// sleep.
class SignalWaker {
public:
  /// Does nothing if a thread or a descriptor can't be had.
  explicit SignalWaker(uint32_t& doorbell);
  ~SignalWaker();
  SignalWaker(const SignalWaker&) = delete;

private:
  void run() const;

  uint32_t& doorbell_;
  Fd signals_;
  Fd stop_;
  Fd events_;
  std::optional<pthread_t> thread_;
};

/// Only one may exist at a time. Create it after forking the program, which must keep its mask and
/// dispositions. Signals stay blocked after it has gone, so that a late one can't change our exit status.
class SignalRelay {
public:
  /// The end or stop of a child rings the doorbell.
  SignalRelay(const GroupSignalProbe& group_probe, SharedMemory& memory, SignalTaker& target);
  ~SignalRelay();
  SignalRelay(const SignalRelay&) = delete;

  /// Sends the program the signals that only we got.
  void pass_on() const;
  /// If the program has stopped, stops us until either is continued. Its children may run on, so a `Deputy`
  /// does the `round` meanwhile.
  void follow_stop(const Deputy::Round& round) const;
  /// Ctrl-Z now stops us.
  static void program_has_ended();

private:
  /// Returns false if there were none.
  bool receive(std::vector<Signal>& signals) const;
  std::vector<Signal> await_twins(const Signal& first) const;

  const GroupSignalProbe& group_probe_;
  abi::Session& session_;
  SignalTaker& target_;
  SignalWaker waker_;
};

/// For when the program has ended: whether someone has asked us to.
bool was_asked_to_stop();
/// The same, or asked the program to while it ran.
bool was_ever_asked_to_stop();

/// Drops the signals that are waiting, and lets later ones act on this process.
void unblock_signals();

/// If a signal ended the program, it ends us too, without a core file. Otherwise returns the status to exit
/// with.
int end_like(ExitStatus status);

} // namespace tracer::recorder
