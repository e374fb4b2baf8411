// Works out what tracing adds to a call, from the runtime's calls of an empty function.
#pragma once

#include "trace/model.h"

#include <optional>

namespace tracer::recorder {

/// For one thread.
class CostMeter {
public:
  /// Answers at the end of each `abi::probe_calls`.
  std::optional<trace::CallCost> take(bool is_entry, uint64_t time);

private:
  uint64_t last_time_ = 0;
  std::vector<uint64_t> inside_;
  std::vector<uint64_t> outside_;
};

class MeanCost {
public:
  void add(trace::CallCost cost);
  uint64_t count() const { return count_; }
  trace::CallCost get() const;

private:
  uint64_t count_ = 0;
  uint64_t inside_ps_ = 0;
  uint64_t outside_ps_ = 0;
};

} // namespace tracer::recorder
