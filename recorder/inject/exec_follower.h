// Gives the runtime to static programs, which can't preload it. It follows a thread through its exec by
// ptrace, loads the runtime before the program's first instruction, and lets go at once.
#pragma once

#include "recorder/inject/runtime_file.h"
#include "recorder/inject/stopped_thread.h"
#include "recorder/system/program.h"
#include "recorder/system/shared_memory.h"

namespace tracer::recorder {

class ExecFollower {
public:
  ExecFollower(SharedMemory& memory, const Program& program) : memory_(memory), program_(program) {
    memory.session().follows_exec = program.emulator.empty();
  }

  /// Whether the program itself is to be followed.
  bool is_needed_at_start() const;
  /// For the program's process, which calls exec after `release`. Fails with the cause and the cure.
  /// `has_failed` is for one that outlives a failed exec.
  void follow_start(
      uint32_t pid, const std::function<void()>& release,
      const std::function<bool()>& has_failed = [] { return false; });
  /// Follows the traced thread that has asked for it, if any: see `abi::ExecRequest`.
  void serve();

private:
  void follow(uint32_t pid, uint32_t tid, const std::function<bool()>& has_failed);
  void inject(uint32_t pid);

  SharedMemory& memory_;
  const Program& program_;
  std::optional<RuntimeFile> file_;
};

} // namespace tracer::recorder
