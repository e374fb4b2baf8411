#include "cmds/capture/steer/cost_meter.h"

#include "utils/abi/session.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tracer::capture {
namespace {

/// A mean, since the clock may tick more slowly than the calls come. The longest were interrupted.
uint32_t typical_picoseconds(std::vector<uint64_t>& times) {
  std::ranges::sort(times);
  times.resize(times.size() * 9 / 10);
  const uint64_t total = std::accumulate(times.begin(), times.end(), uint64_t{0});
  return static_cast<uint32_t>(
      std::min<uint64_t>(total * 1000 / std::max<size_t>(times.size(), 1), UINT32_MAX));
}

} // namespace

void CostMeter::enter(uint64_t time) {
  if (!cost_ && !inside_.empty()) outside_.push_back(time - std::min(time, last_time_));
  last_time_ = time;
}

bool CostMeter::leave(uint64_t time) {
  if (cost_) return false;
  inside_.push_back(time - std::min(time, std::exchange(last_time_, time)));
  if (inside_.size() < abi::probe_calls) return false;
  cost_ = {typical_picoseconds(inside_), typical_picoseconds(outside_)};
  return true;
}

} // namespace tracer::capture
