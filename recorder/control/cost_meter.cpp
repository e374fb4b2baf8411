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

/// The probes differ in the size of their arguments, by more than a word does between machines.
abi::ValueProbe probe_with(size_t size) {
  if (size == 0) return abi::register_result;
  if (size <= sizeof(uint64_t)) return abi::register_argument;
  return size < abi::long_string_probe_size ? abi::short_string : abi::long_string;
}

uint32_t at_least_zero(int64_t picoseconds) {
  return static_cast<uint32_t>(std::clamp<int64_t>(picoseconds, 0, UINT32_MAX));
}

} // namespace

std::optional<CostSample> CostMeter::take(bool is_entry, std::optional<size_t> size, uint64_t time) {
  const uint64_t step = time - std::min(time, std::exchange(last_time_, time));
  if (is_entry) values_ = size ? std::optional(probe_with(*size)) : std::nullopt;
  auto& [inside, outside] = series_[values_.value_or(abi::value_probe_count)];
  if (!is_entry)
    inside.push_back(step);
  else if (outside.size() < inside.size())
    outside.push_back(step);
  if (inside.size() < (values_ ? abi::value_probe_calls : abi::probe_calls)) return std::nullopt;
  return CostSample{values_, typical_picoseconds(std::exchange(inside, {})),
                    typical_picoseconds(std::exchange(outside, {}))};
}

bool MeanCost::add(const CostSample& sample) {
  Sum& sum = sums_[sample.values.value_or(abi::value_probe_count)];
  sum.inside_ps += sample.inside_ps;
  sum.outside_ps += sample.outside_ps;
  return ++sum.count == 1;
}

std::optional<trace::CallCost> MeanCost::get() const {
  const Sum& plain = sums_.back();
  if (plain.count == 0) return std::nullopt;
  trace::CallCost cost{at_least_zero(plain.inside()), at_least_zero(plain.outside())};
  if (std::ranges::count(sums_, 0, &Sum::count) > 0) return cost;

  // The fixed parts are what the probes' own bytes leave. Those were copied before the clock was read.
  constexpr int64_t word = 8;
  const Sum& argument = sums_[abi::register_argument];
  const Sum& result = sums_[abi::register_result];
  const int64_t string = sums_[abi::short_string].total();
  cost.byte_ps = at_least_zero((sums_[abi::long_string].total() - string) /
                               (abi::long_string_probe_size - abi::short_string_probe_size));
  const int64_t byte = cost.byte_ps;
  cost.memory_ps = at_least_zero(string - argument.total() - abi::short_string_probe_size * byte);
  cost.arguments_inside_ps = at_least_zero(argument.inside() - plain.inside());
  cost.arguments_outside_ps = at_least_zero(argument.outside() - plain.outside() - word * byte);
  cost.result_inside_ps = at_least_zero(result.inside() - plain.inside() - word * byte);
  cost.result_outside_ps = at_least_zero(result.outside() - plain.outside());
  return cost;
}

} // namespace tracer::recorder
