// --keep-pid: the process that was started becomes the program, and the recorder goes on in another, which is
// not its child, so that the program's `wait` never meets it.
#pragma once

#include "recorder/system/local_system.h"

namespace tracer::recorder {

struct KeptPid {
  uint32_t pid;
  /// Stays open until the recorder exits, which the program's process waits for if it can't exec.
  int socket;
};

/// Returns in the recorder's new process.
KeptPid leave_pid_to_program();

class KeptPidSystem : public LocalSystem {
public:
  explicit KeptPidSystem(KeptPid kept) : kept_(kept) {}

  uint32_t prepare_program(const Program& program) override;
  void start_program() override;
  /// Only its parent learns the status.
  std::optional<ExitStatus> try_reap_program() override;
  /// Whoever means the program knows its pid.
  void pass_signal(int /*signal*/, bool /*went_to_group*/) override {}

private:
  KeptPid kept_;
};

} // namespace tracer::recorder
