#include "utils/analysis/statistics.h"

#include "utils/analysis/calls.h"

#include <unordered_map>

namespace tracer::analysis {
namespace {

/// A row while it is gathered. To keep the usual call cheap, `row.calls` and `row.self_time` are left to the
/// end, and only the calls that differ from `row.timed_calls` are counted.
struct Tally {
  uint64_t open_calls = 0;
  uint64_t off_cpu_at_entry = 0;
  uint64_t entries_at_entry = 0;
  uint64_t outermost_calls = 0;
  uint64_t calls_beneath = 0;
  Row row;
  uint64_t untimed_calls = 0;
  uint64_t untimed_self_time = 0;
  uint64_t reopenings = 0;
};

struct Slot {
  uint32_t tally;
  bool is_off_cpu;
};

class Gatherer {
public:
  Gatherer(const TraceView& view, Grouping grouping, bool with_percentiles)
      : by_thread_(grouping == Grouping::thread), with_percentiles_(with_percentiles) {
    std::unordered_map<std::string, uint32_t> indexes;
    for (trace::FunctionId id = 0; id < view.functions().size(); ++id) {
      slots_.push_back({0, view.functions().is_off_cpu(id)});
      if (by_thread_) continue;
      Row row = row_for(view, id, grouping);
      const auto [index, is_new] = indexes.try_emplace(row.name + '\0' + row.source_line, tallies_.size());
      if (is_new) tallies_.push_back({.row = std::move(row)});
      slots_.back().tally = index->second;
      tallies_[index->second].row.code_size += view.catalog().functions[id].size;
    }
    if (!by_thread_) return;
    for (const trace::ThreadInfo& thread : view.catalog().threads) {
      Row& row = tallies_.emplace_back().row;
      row.name = thread.name;
      row.tid = thread.tid;
    }
  }

  void enter(const Call& call) {
    Tally& tally = tally_of(call);
    entries_ += !slots_[call.function].is_off_cpu;
    if (tally.open_calls++ == 0) {
      tally.off_cpu_at_entry = off_cpu_time_;
      tally.entries_at_entry = entries_;
    }
    if (call.opening != trace::Opening::called) [[unlikely]]
      tally.reopenings += !call.is_new();
  }

  void leave(const Call& call) {
    Tally& tally = tally_of(call);
    Row& row = tally.row;
    const uint64_t duration = call.duration();
    uint64_t self_time = call.self_time();
    if (slots_[call.function].is_off_cpu) [[unlikely]] {
      off_cpu_time_ += self_time;
      if (by_thread_) self_time = 0; // As in uftrace, a thread's own time is its time on the CPU.
    }
    if (--tally.open_calls == 0) {
      row.total_time += duration;
      row.off_cpu_time += off_cpu_time_ - tally.off_cpu_at_entry;
      ++tally.outermost_calls;
      tally.calls_beneath += entries_ - tally.entries_at_entry;
    }
    if (!call.is_timed()) [[unlikely]] {
      ++tally.untimed_calls;
      tally.untimed_self_time += self_time;
      return;
    }
    ++row.timed_calls;
    add(row.total, duration);
    add(row.self, self_time);
  }

  std::vector<Row> take_rows(std::optional<trace::CallCost> cost) {
    std::vector<Row> rows;
    rows.reserve(tallies_.size());
    for (Tally& tally : tallies_) {
      const uint64_t entries = tally.row.timed_calls + tally.untimed_calls;
      if (entries == 0) continue;
      Row& row = rows.emplace_back(std::move(tally.row));
      row.calls = entries - tally.reopenings;
      row.self_time = row.self.sum + tally.untimed_self_time;
      if (!cost || row.is_event) continue;
      const uint64_t added_ps = (tally.outermost_calls + tally.calls_beneath) * cost->inside_ps +
                                tally.calls_beneath * cost->outside_ps;
      row.overhead = std::min(added_ps / 1000, row.total_time);
    }
    return rows;
  }

private:
  static Row row_for(const TraceView& view, trace::FunctionId id, Grouping grouping) {
    const Functions& functions = view.functions();
    Row row;
    row.is_event = functions.is_event(id);
    if (grouping == Grouping::function) {
      row.name = functions.name(id);
      if (view.options().naming.source_lines) row.source_line = functions.source_line(id);
    } else if (grouping == Grouping::file && !functions.source(id).file.empty()) {
      row.name = functions.source(id).file;
    } else {
      row.name = functions.module_name(id);
      if (grouping == Grouping::file && !row.name.starts_with('[')) row.name = "[" + row.name + "]";
    }
    return row;
  }

  Tally& tally_of(const Call& call) {
    return tallies_[by_thread_ ? call.thread : slots_[call.function].tally];
  }

  void add(Distribution& distribution, uint64_t time) const {
    distribution.sum += time;
    if (time < distribution.min) [[unlikely]]
      distribution.min = time;
    if (time > distribution.max) [[unlikely]]
      distribution.max = time;
    if (with_percentiles_) distribution.histogram.add(time);
  }

  bool by_thread_;
  bool with_percentiles_;
  uint64_t off_cpu_time_ = 0; ///< So far, as is the next.
  uint64_t entries_ = 0;
  std::vector<Slot> slots_; ///< By function.
  std::vector<Tally> tallies_;
};

} // namespace

std::vector<Row> gather_statistics(TraceView& view, Grouping grouping, bool with_percentiles) {
  Gatherer gatherer(view, grouping, with_percentiles);
  walk_by_thread(view, gatherer);
  return gatherer.take_rows(view.options().compensate ? std::nullopt : view.catalog().call_cost);
}

} // namespace tracer::analysis
