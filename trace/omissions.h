// Collects what a recording leaves out, for the trace and the summary.
#pragma once

#include "trace/writer.h"

#include <vector>

namespace tracer::trace {

/// Keeps one for each kind and cause, with the counts added up and the first subject.
void add_to_totals(std::vector<LeftOut>& totals, const LeftOut& omission);

class Omissions {
public:
  explicit Omissions(Writer& writer) : writer_(writer) {}

  /// Writes it at once, so that a trace that is cut short still says so.
  void add(const LeftOut& omission);

  /// See `add_to_totals`.
  const std::vector<LeftOut>& totals() const { return totals_; }

private:
  Writer& writer_;
  std::vector<LeftOut> totals_;
};

} // namespace tracer::trace
