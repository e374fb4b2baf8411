#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracer::recorder {

struct KernelOptions {
  uint32_t depth = 0;              ///< Of the kernel's functions. A system call alone is 1.
  std::vector<std::string> events; ///< Globs for tracepoints, as in `sched:sched_wak*`.
  uint64_t buffer_size = 0;        ///< For each CPU. Zero for the usual size.

  bool is_wanted() const { return depth > 0 || !events.empty(); }
};

} // namespace tracer::recorder
