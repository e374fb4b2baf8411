#pragma once

#include "trace/value_text.h"

namespace tracer::trace {

/// What copying a call's arguments or result has added to the trace's times.
class ValueCosts {
public:
  struct Cost {
    uint64_t inside_ps = 0; ///< As in `CallCost`.
    uint64_t outside_ps = 0;
  };

  explicit ValueCosts(const Catalog& catalog)
      : cost_(catalog.call_cost.value_or(CallCost{})), layouts_(catalog.value_layouts.get()) {}

  Cost of(StoredValues values) const;

private:
  CallCost cost_;
  const ValueLayouts* layouts_;
};

} // namespace tracer::trace
