#include "recorder/control/culler.h"

#include <utility>

namespace tracer::recorder {

void Culler::set_cost(const trace::CallCost& cost) {
  constexpr uint64_t times_the_cost = 10;
  short_time_ = std::max(short_time_, times_the_cost * (uint64_t{cost.inside_ps} + cost.outside_ps) / 1000);
}

void Culler::judge(trace::FunctionId function, uint64_t now) {
  constexpr uint64_t longest_interval = 100; // In units of `short_time_`.
  Tally& tally = tallies_[function];
  const bool is_short = tally.total_time / sample_size < short_time_;
  const bool is_frequent =
      (now - std::min(now, tally.first_start)) / sample_size < longest_interval * short_time_;
  // A filter or a trigger on it would stop working.
  const bool is_named = selection_.is_active() && selection_.actions(function).flags != 0;
  tally.calls = 0;
  tally.total_time = 0;
  if (is_short && is_frequent && !is_named && !std::exchange(tally.is_condemned, true)) condemned_count_++;
}

bool Culler::note_culled(trace::FunctionId function) {
  if (std::exchange(tallies_[function].is_culled, true)) return false;
  culled_count_++;
  return true;
}

} // namespace tracer::recorder
