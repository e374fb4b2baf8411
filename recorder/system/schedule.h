// When the program's threads were off the CPU, and when they ended, from perf's records.
#pragma once

#include "abi/session.h"
#include "trace/context_switch.h"
#include "utils/file.h"

#include <memory>
#include <vector>

namespace tracer::recorder {

using trace::ContextSwitch;

/// How far our clock is ahead of that in the kernel's records, which knows nothing of time namespaces.
int64_t namespace_offset(abi::SystemClock clock);

/// Follows a process and its descendants.
class ScheduleWatch {
public:
  enum class Start : uint8_t { at_exec, now };

  /// Fails with the kernel's reason.
  ScheduleWatch(uint32_t pid, Start start, abi::SystemClock clock = abi::SystemClock::monotonic);
  ~ScheduleWatch();
  /// For the text of such a failure, which may have come from a board.
  static std::string cure_for(std::string_view refusal);

  /// The switches since the last call, in order of time.
  std::vector<ContextSwitch> collect();
  uint64_t lost() const { return lost_; }

private:
  class CpuBuffer;

  std::vector<std::unique_ptr<CpuBuffer>> buffers_;
  int64_t clock_offset_;
  uint64_t lost_ = 0;
};

} // namespace tracer::recorder
