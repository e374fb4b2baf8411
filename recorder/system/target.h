// The program that is recorded: how it is started, signalled and waited for, on whichever `Host`.
#pragma once

#include "recorder/system/exit_watch.h"
#include "recorder/system/launch.h"
#include "recorder/system/schedule.h"
#include "recorder/system/shared_memory.h"
#include "recorder/system/stack_copy.h"

namespace tracer::recorder {

/// A signal that the recorder got.
struct Signal {
  int number = 0;
  int sender = 0;         ///< Its pid, or zero for the kernel.
  bool has_value = false; ///< It came from `sigqueue`.
  uint64_t value = 0;
  bool went_to_group = false;

  void send_to(int pid) const;
};

struct Stop {
  int signal;
  uint32_t local_pid; ///< Of the process that has stopped, or zero if it is on another machine.
};

struct AttachState {
  bool has_attached = false; ///< Its code has been patched.
  std::string problem;       ///< For the summary.
};

/// All that a `SignalRelay` needs of the program, which may be on a board.
class SignalTaker {
public:
  virtual ~SignalTaker() = default;

  /// Makes sure that the program gets a signal that was sent to the recorder, or to its whole process group.
  virtual void pass_signal(const Signal& signal) = 0;
  /// Something once for each time that the program has stopped, and is stopped still.
  virtual std::optional<Stop> take_stop() = 0;
};

class Target : public SignalTaker {
public:
  /// Creates the program's process, which waits for `start`. Returns its pid.
  virtual uint32_t prepare(const Program& program) = 0;
  /// Fails if the exec does.
  virtual void start() = 0;
  /// Nothing while it runs.
  virtual std::optional<ExitStatus> try_reap() = 0;
  /// Gives the runtime to the static programs that are about to start. `try_reap` and `has_descendants` do so
  /// too.
  virtual void follow_execs() {}
  /// For when the program has ended: whether a process that it started is still running.
  virtual bool has_descendants() = 0;
  /// The descendants that have been found to be ended by a signal since the last call. One may come twice.
  virtual std::vector<abi::Signalled> collect_signalled() = 0;

  // For a process that was running already. To `try_reap`, it ends when we have detached.
  virtual void detach() {}
  virtual AttachState attach_state() const { return {}; }
  /// Those since the last call. A thread's is there before any of its events.
  virtual std::vector<StackCopy> take_stacks() { return {}; }

  /// Call this before `start`. Fails with the kernel's reason.
  virtual void watch_schedule() = 0;
  /// The switches since the last call, in order of time.
  virtual std::vector<ContextSwitch> collect_switches() = 0;
  virtual uint64_t lost_switches() = 0;
};

/// A child of ours.
class LocalTarget : public Target {
public:
  /// `before_exec` runs in the child.
  explicit LocalTarget(const SharedMemory& memory, std::function<void()> before_exec = {})
      : memory_(memory), session_(memory.session()), exit_watch_(memory),
        before_exec_(std::move(before_exec)) {}

  uint32_t prepare(const Program& program) override;
  /// The same for an invocation that has been changed.
  uint32_t prepare_invocation(Invocation invocation);
  void start() override { child_->start(); }
  std::optional<ExitStatus> try_reap() override;
  void pass_signal(const Signal& signal) override;
  std::optional<Stop> take_stop() override;
  bool has_descendants() override;
  std::vector<abi::Signalled> collect_signalled() override;

  void watch_schedule() override {
    schedule_.emplace(pid_, ScheduleWatch::Start::at_exec, session_.system_clock);
  }
  std::vector<ContextSwitch> collect_switches() override;
  uint64_t lost_switches() override { return schedule_ ? schedule_->lost() : 0; }

protected:
  std::string session_address() const { return memory_.address(); }

  const SharedMemory& memory_;
  Invocation invocation_;
  uint32_t pid_ = 0;
  std::optional<Subreaper> subreaper_;
  std::unique_ptr<Child> child_;

private:
  void answer_orphans();

  abi::Session& session_;
  ExitWatch exit_watch_;
  std::function<void()> before_exec_;
  int parent_pid_ = 0;
  std::optional<ScheduleWatch> schedule_;
};

} // namespace tracer::recorder
