// Learns the signal that ended a traced process even if its parent doesn't wait for it, or isn't traced.
// That takes Linux 6.15, which keeps a process's status for whoever holds a pidfd of it.
#pragma once

#include "recorder/system/shared_memory.h"
#include "utils/file.h"

#include <map>

namespace tracer::recorder {

class ExitWatch {
public:
  explicit ExitWatch(const SharedMemory& memory);

  /// Starts to watch the processes that are new, but for `program_pid`. Returns those that a signal has
  /// ended.
  std::vector<abi::Signalled> collect(uint32_t program_pid);

private:
  void watch_new_processes(uint32_t program_pid);

  const SharedMemory& memory_;
  size_t most_watched_;
  std::vector<uint32_t> known_owners_; ///< By slot.
  std::map<uint32_t, Fd> pidfds_;      ///< By pid.
};

} // namespace tracer::recorder
