#include "recorder/modules/runtime_filter.h"

#include "abi/readings.h"

namespace tracer::recorder {
namespace {

using select::Actions;

/// A call that starts while tracing is off takes no level, nor does one that `size=` hides, and the runtime
/// can't be sure which those are.
uint8_t levels_for(uint32_t depth, const select::Selection& selection) {
  const bool is_counted = depth <= abi::most_levels &&
                          !selection.uses(Actions::trace_on | Actions::trace_off | Actions::sets_size);
  return is_counted ? static_cast<uint8_t>(depth) : abi::unlimited_levels;
}

} // namespace

bool drops_calls(const select::Selection& selection) {
  const select::FilterOptions& options = selection.options();
  return selection.uses(Actions::filter | Actions::notrace | Actions::hide | Actions::sets_depth |
                        Actions::trace_on | Actions::trace_off) ||
         options.depth <= abi::most_levels || options.min_size > 0 || options.hide_std ||
         !options.locations.empty();
}

abi::Filter filter_for_runtime(const select::Selection& selection) {
  return {.is_used = drops_calls(selection) || selection.uses(Actions::snapshot | Actions::finish),
          .starts_outside = selection.uses(Actions::filter),
          .levels = levels_for(selection.options().depth, selection),
          .sets_levels = selection.uses(Actions::sets_depth),
          .brief_ticks = 0,
          .snapshot_ticks = 0};
}

abi::SiteActions actions_for_runtime(const Actions& actions, const select::Selection& selection) {
  using Site = abi::SiteActions;
  constexpr std::pair<Actions::Flag, Site::Flag> counterparts[] = {
      {Actions::hide, Site::hide},         {Actions::filter, Site::filter},
      {Actions::notrace, Site::notrace},   {Actions::sets_depth, Site::sets_levels},
      {Actions::trace_on, Site::trace_on}, {Actions::trace_off, Site::trace_off},
      {Actions::finish, Site::finish},     {Actions::snapshot, Site::snapshot}};
  Site result{.flags = 0, .levels = levels_for(actions.depth, selection)};
  unsigned others = actions.flags;
  for (const auto& [ours, theirs] : counterparts) {
    // The runtime wakes at an entry, and would be asleep again by the time of such an exit.
    if (ours == Actions::trace_off && selection.may_switch_on_at_exit()) continue;
    if (actions.has(ours)) result.flags |= theirs;
    others &= ~ours;
  }
  if (actions.quantities & abi::memory_quantities) result.flags |= Site::reads_memory;
  if (actions.quantities & abi::fault_quantities) result.flags |= Site::reads_faults;
  if (actions.quantities & abi::counter_quantities) result.flags |= Site::reads_counters;
  if (others) result.flags |= Site::report;
  // The runtime tests no condition, so it takes each to turn out in the way that shows more.
  const unsigned possible = selection.possible_flags({.conditions = actions.conditions});
  if (possible & Actions::filter) result.flags |= Site::filter;
  if (possible & Actions::trace_on) result.flags |= Site::trace_on;
  if (possible & (Actions::filter | Actions::hide | Actions::sets_depth)) {
    result.flags |= Site::sets_levels;
    result.levels = abi::unlimited_levels;
  }
  return result;
}

} // namespace tracer::recorder
