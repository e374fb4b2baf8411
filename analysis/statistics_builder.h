#pragma once

#include "analysis/calls.h"
#include "analysis/statistics.h"
#include "trace/value_costs.h"

namespace tracer::analysis {

/// The visitor behind `gather_statistics`. It must be given one whole thread after another.
class StatisticsBuilder {
public:
  StatisticsBuilder(const TraceView& view, Grouping grouping, bool with_percentiles);

  void enter(const Call& call) {
    Tally& tally = tally_of(call);
    entries_ += slots_[call.function].time == trace::PseudoTime::none;
    if (tally.open_calls++ == 0) {
      tally.off_cpu_at_entry = off_cpu_time_;
      tally.entries_at_entry = entries_;
      tally.values_ps -= values_ps_;
    }
    if (call.opening != trace::Opening::called) [[unlikely]]
      tally.reopenings += !call.is_new();
  }

  [[gnu::always_inline]] void leave(const Call& call) {
    Tally& tally = tally_of(call);
    Row& row = tally.row;
    const uint64_t duration = call.duration();
    uint64_t self_time = call.self_time();
    if (const auto time = slots_[call.function].time; time != trace::PseudoTime::none) [[unlikely]] {
      if (time == trace::PseudoTime::off_cpu) off_cpu_time_ += self_time;
      if (by_thread_) self_time = 0; // As in uftrace, a thread's own time is its time on the CPU.
    }
    if (--tally.open_calls == 0) {
      row.total_time += duration;
      row.off_cpu_time += off_cpu_time_ - tally.off_cpu_at_entry;
      ++tally.outermost_calls;
      tally.calls_beneath += entries_ - tally.entries_at_entry;
      tally.values_ps += values_ps_;
    }
    if (!call.is_sample()) [[unlikely]] {
      // On a branch, it only stands in for a future that is counted on its own track.
      if (has_branches_ && call.opening == trace::Opening::inherited && tally.open_calls == 0)
        row.total_time -= duration;
      ++tally.non_samples;
      tally.non_sample_self_time += self_time;
      return;
    }
    ++row.samples;
    row.total.add(duration);
    row.self.add(self_time);
    if (with_percentiles_) [[unlikely]] {
      row.total.add_to_spread(duration);
      row.self.add_to_spread(self_time);
    }
  }

  void values(const Call& call, trace::StoredValues stored) {
    if (stored.kind == trace::format::future_summary) return add_future(call, stored);
    const trace::ValueCosts::Cost cost = value_costs_.of(stored);
    values_ps_ += cost.inside_ps + cost.outside_ps;
    if (Tally& tally = tally_of(call); tally.open_calls == 1) tally.values_ps -= cost.outside_ps;
  }

  std::vector<Row> take_rows();

private:
  /// A row while it is gathered. To keep the usual call cheap, `row.calls` and `row.self_time` are left to
  /// the end, and only the calls that differ from `row.samples` are counted.
  struct Tally {
    uint64_t open_calls = 0;
    uint64_t off_cpu_at_entry = 0;
    uint64_t entries_at_entry = 0;
    uint64_t outermost_calls = 0;
    uint64_t calls_beneath = 0;
    uint64_t values_ps =
        0; ///< What values have cost during its outermost calls, once all of those have ended.
    Row row;
    uint64_t non_samples = 0;
    uint64_t non_sample_self_time = 0;
    uint64_t reopenings = 0;
  };

  struct Slot {
    uint32_t tally;
    trace::PseudoTime time;
  };

  void add_future(const Call& call, trace::StoredValues stored);

  Tally& tally_of(const Call& call) {
    if (by_thread_) [[unlikely]]
      return tallies_[call.thread];
    return tallies_[slots_[call.function].tally];
  }

  bool by_thread_;
  bool with_percentiles_;
  bool has_branches_;
  std::optional<trace::CallCost> cost_; ///< Unless it is subtracted already.
  uint64_t off_cpu_time_ = 0;           ///< So far, as are the next two.
  uint64_t entries_ = 0;
  uint64_t values_ps_ = 0;
  trace::ValueCosts value_costs_;
  std::vector<Slot> slots_; ///< By function.
  std::vector<Tally> tallies_;
};

} // namespace tracer::analysis
