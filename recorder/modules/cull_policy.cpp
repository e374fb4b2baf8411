#include "recorder/modules/cull_policy.h"

#include <utility>

namespace tracer::recorder {

void CullPolicy::set_cost(const trace::CallCost& cost) {
  constexpr uint64_t times_the_cost = 10;
  short_time_ = std::max(short_time_, times_the_cost * (uint64_t{cost.inside_ps} + cost.outside_ps) / 1000);
}

void CullPolicy::evaluate(trace::FunctionId function, uint64_t now) {
  constexpr uint64_t longest_interval = 100; // In units of `short_time_`.
  Sample& sample = samples_[function];
  const bool is_short = sample.total_time / sample_size < short_time_;
  const bool is_frequent =
      (now - std::min(now, sample.first_start)) / sample_size < longest_interval * short_time_;
  // A filter or a trigger on it would stop working.
  const bool is_named = selection_.is_active() && selection_.actions(function).flags != 0;
  sample.calls = 0;
  sample.total_time = 0;
  if (is_short && is_frequent && !is_named) select(function);
}

void CullPolicy::select(trace::FunctionId function) {
  if (function >= samples_.size()) samples_.resize(function + 1);
  if (!std::exchange(samples_[function].is_selected, true)) selected_count_++;
}

bool CullPolicy::has_new_work(Seen& seen, std::span<const Edge> edges) const {
  const auto new_edges = edges.subspan(std::exchange(seen.edges, edges.size()));
  return std::exchange(seen.functions, selected_count_) != selected_count_ ||
         std::ranges::any_of(new_edges, [&](const Edge& edge) { return is_selected(edge.function); });
}

void CullPolicy::note_culled(trace::FunctionId function, uint64_t time) {
  if (std::exchange(samples_[function].is_culled, true)) return;
  culled_count_++;
  writer_.write(trace::Culled{function, time});
}

} // namespace tracer::recorder
