#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracer::recorder {

/// A thread as it was when we attached, which shows the calls that it had open.
struct StackCopy {
  uint32_t tid = 0;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  uint64_t time = 0; ///< CLOCK_MONOTONIC
  uint64_t pc = 0;   ///< With the Thumb bit.
  uint64_t sp = 0;
  std::vector<uint64_t> registers = {}; ///< By their DWARF numbers.
  std::string bytes = {};               ///< From `sp` up.
};

} // namespace tracer::recorder
