#include "recorder/modules/culling.h"

#include "arch/silence.h"

#include <utility>

namespace tracer::recorder {
namespace {

/// -finstrument-functions has a second hook, for the exit. A function that reads its callers' return
/// addresses needs its hook for that.
bool can_be_culled(const Edge& edge) {
  return edge.callers_read == 0 &&
         !(edge.flags & (uint32_t{undefined} | abi::cyg_enter | abi::cyg_leave | abi::cyg_leave_by_jump));
}

} // namespace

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
  if (is_short && is_frequent && !is_named && !std::exchange(sample.is_selected, true)) selected_count_++;
}

void CullPolicy::note_culled(trace::FunctionId function, uint64_t time) {
  if (std::exchange(samples_[function].is_culled, true)) return;
  culled_count_++;
  writer_.write(trace::Culled{function, time});
}

bool HookRemover::has_new_work() {
  // A module that is loaded again has its hooks again.
  if (std::exchange(revivals_seen_, space_.revival_count()) != space_.revival_count()) edges_seen_ = 0;
  const auto new_edges = std::span(space_.edges()).subspan(std::exchange(edges_seen_, space_.edges().size()));
  return std::exchange(functions_seen_, policy_.selected_count()) != policy_.selected_count() ||
         std::ranges::any_of(new_edges, [&](const Edge& edge) { return policy_.is_selected(edge.function); });
}

std::optional<arch::CodeWrite> HookRemover::write_that_removes_hook(size_t edge) const {
  constexpr uint64_t longest_call = 8;
  const auto [loaded, site] = space_.site_of(edge);
  if (!loaded) return std::nullopt;
  const PatchJournal::Area* area = space_.journal().area_at(site);
  const Bytes code = area ? Bytes(area->code).first(static_cast<size_t>(site - area->address))
                          : loaded->module->file().bytes_at(site - loaded->bias - longest_call, longest_call);
  return arch::silence_hook(machine_, site, code.last(std::min<size_t>(code.size(), longest_call)));
}

void HookRemover::order_patches(Answer& answer, uint64_t now) {
  for (size_t number = 1; number < space_.edges().size(); number++) {
    Edge& edge = space_.edges()[number];
    if (!policy_.is_selected(edge.function) || !can_be_culled(edge)) continue;
    const auto write = write_that_removes_hook(number);
    if (!write) continue;
    edge.flags |= culled;
    // Edges from several callers share a hook.
    const arch::CodeWrite* earlier = space_.journal().write_at(write->address);
    if (earlier && earlier->replacement == write->replacement) continue;
    answer.patch({*write}, space_.journal());
    policy_.note_culled(edge.function, now);
  }
}

} // namespace tracer::recorder
