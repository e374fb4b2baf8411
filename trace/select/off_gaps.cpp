#include "trace/select/off_gaps.h"

namespace tracer::select {

void OffGaps::pass(const trace::PlainRun& run) {
  time_ = run.end;
  just_entered_.reset();
  if (!selection_.uses(Actions::filter) && selection_.options().depth == UINT32_MAX) return;
  for (const trace::PlainEvent event : run.events) depth_ += 1 + 2 * event.exit_mask();
}

std::optional<trace::FunctionId> OffGaps::shown_function(uint64_t duration) const {
  const FilterOptions& options = selection_.options();
  const bool is_outside = selection_.uses(Actions::filter) && depth_ == 0;
  if (is_outside || depth_ >= options.depth || duration < options.min_duration ||
      selection_.uses(Actions::caller))
    return std::nullopt;
  const std::optional<trace::FunctionId> function = gap_function_();
  if (function && selection_.actions(*function).has(Actions::hide | Actions::notrace)) return std::nullopt;
  return function;
}

} // namespace tracer::select
