#include "recorder/control/cost_meter.h"

#include "abi/session.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tracer::recorder {
namespace {

/// A tick of the clock may be as long as a call, so single times are rounded up or down, and only their mean
/// is right. Times far above the 90th percentile were interrupted, and are left out of it.
uint32_t typical_picoseconds(std::vector<uint64_t> times) {
  std::ranges::sort(times);
  const uint64_t longest = times.empty() ? 0 : 3 * times[times.size() * 9 / 10];
  times.erase(std::ranges::upper_bound(times, longest), times.end());
  const uint64_t total = std::accumulate(times.begin(), times.end(), uint64_t{0});
  return static_cast<uint32_t>(
      std::min<uint64_t>(total * 1000 / std::max<size_t>(times.size(), 1), UINT32_MAX));
}

} // namespace

std::optional<trace::CallCost> CostMeter::take(bool is_entry, uint64_t time) {
  const uint64_t step = time - std::min(time, std::exchange(last_time_, time));
  if (!is_entry)
    inside_.push_back(step);
  else if (outside_.size() < inside_.size())
    outside_.push_back(step);
  if (inside_.size() < abi::probe_calls) return std::nullopt;
  return trace::CallCost{typical_picoseconds(std::exchange(inside_, {})),
                         typical_picoseconds(std::exchange(outside_, {}))};
}

void MeanCost::add(trace::CallCost cost) {
  count_++;
  inside_ps_ += cost.inside_ps;
  outside_ps_ += cost.outside_ps;
}

trace::CallCost MeanCost::get() const {
  return {static_cast<uint32_t>(inside_ps_ / count_), static_cast<uint32_t>(outside_ps_ / count_)};
}

} // namespace tracer::recorder
