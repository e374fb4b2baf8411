// What the kernel told uftrace about threads: the records of perf_event_open(2).
#pragma once

#include "trace/context_switch.h"
#include "trace/uftrace/folder.h"

namespace tracer::trace::uftrace {

struct Schedule {
  std::vector<ContextSwitch> switches;   ///< In time order.
  std::map<uint64_t, std::string> names; ///< By the time that the thread took each.
};

/// By tid.
std::map<uint32_t, Schedule> read_schedules(const Folder& folder);

} // namespace tracer::trace::uftrace
