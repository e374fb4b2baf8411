// Works out what tracing adds to a call, from the runtime's calls of an empty function.
#pragma once

#include "utils/trace/model.h"

#include <optional>

namespace tracer::capture {

class CostMeter {
public:
  void enter(uint64_t time);
  /// Returns true for the last of the calls.
  bool leave(uint64_t time);

  const std::optional<trace::CallCost>& cost() const { return cost_; }

private:
  uint64_t last_time_ = 0;
  std::vector<uint64_t> inside_;
  std::vector<uint64_t> outside_;
  std::optional<trace::CallCost> cost_;
};

} // namespace tracer::capture
