// --keep-pid: the process that was started becomes the program, and the recorder goes on in another, which is
// not its child, so that the program's `wait` never meets it.
#pragma once

#include "recorder/system/target.h"

namespace tracer::recorder {

struct KeptPid {
  uint32_t pid;
  /// Stays open until the recorder exits, which the program's process waits for if it can't exec.
  int socket;
};

/// Returns in the recorder's new process.
KeptPid leave_pid_to_program();

class KeptPidTarget : public LocalTarget {
public:
  KeptPidTarget(const SharedMemory& memory, KeptPid kept)
      : LocalTarget(memory), memory_(memory), kept_(kept) {}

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
  const SharedMemory& memory_;
  uint64_t last_in_use_ = 0;
  KeptPid kept_;
};

} // namespace tracer::recorder
