// --keep-pid: the process that was started becomes the program, and the recorder goes on in another, which is
// not its child, so that the program's `wait` never meets it.
#pragma once

#include "recorder/inject/exec_follower.h"
#include "recorder/system/target.h"

namespace tracer::recorder {

struct KeptPid {
  uint32_t pid;
  /// Stays open until the recorder exits, which the program's process waits for if it can't exec.
  int socket;
};

/// Returns in the recorder's new process.
KeptPid leave_pid_to_program(const Program& program);

class KeptPidTarget : public LocalTarget {
public:
  KeptPidTarget(SharedMemory& memory, const Program& program, KeptPid kept)
      : LocalTarget(memory), follower_(memory, program), kept_(kept) {}

  uint32_t prepare(const Program& program) override;
  void start() override;
  /// Only its parent learns the status.
  std::optional<ExitStatus> try_reap() override;
  /// Whoever means the program knows its pid.
  void pass_signal(const Signal& /*signal*/) override {}
  std::optional<Stop> take_stop() override { return std::nullopt; }
  /// We are not their ancestor, so this has to search for them.
  bool has_descendants() override;

private:
  ExecFollower follower_;
  uint64_t last_in_use_ = 0;
  KeptPid kept_;
};

} // namespace tracer::recorder
