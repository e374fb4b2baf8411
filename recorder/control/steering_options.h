#pragma once

#include "abi/request.h"

#include <map>

namespace tracer::recorder {

/// Zero means that there is no such limit, or no ring.
struct SteeringOptions {
  uint64_t ring_size = 0;
  uint32_t max_snapshots = 100;
  bool cull = false;
  uint64_t duration = 0;
  uint64_t max_size = 0;
  std::map<int, abi::Request> signals;
};

} // namespace tracer::recorder
