#include "analysis/periods.h"

#include "analysis/calls.h"
#include "analysis/interruptions.h"

namespace tracer::analysis {
namespace {

/// A period lasts from one start of a function to its next in the same thread, with no gap in between.
/// Recursive calls don't count.
class PeriodFinder {
public:
  PeriodFinder(TraceView& view, std::vector<Row>& rows)
      : view_(view), canonical_ids_(canonical_ids(view)), loops_(canonical_ids_.size()) {
    for (Row& row : rows) loops_[row.function].row = &row;
  }

  void enter(const Call& call) {
    Loop& loop = loops_[canonical_ids_[call.function]];
    if (loop.open_calls++ > 0 || call.opening != trace::Opening::called || !loop.row) return;
    if (thread_ != call.thread) interruptions_.emplace(view_, *(thread_ = call.thread));
    interruptions_->advance_to(call.start);
    const Stretch stretch{call.thread, interruptions_->gaps()};
    if (loop.stretch == stretch) add(*loop.row, call.start - loop.last_start);
    loop.stretch = stretch;
    loop.last_start = call.start;
  }

  void leave(const Call& call) { --loops_[canonical_ids_[call.function]].open_calls; }

private:
  /// A thread, and the number of its gaps so far.
  using Stretch = std::pair<trace::ThreadId, uint64_t>;

  struct Loop {
    Row* row = nullptr;
    uint64_t open_calls = 0;
    uint64_t last_start = 0;
    std::optional<Stretch> stretch;
  };

  static void add(Row& row, uint64_t time) {
    ++row.periods;
    row.period.add(time);
    row.period.add_to_spread(time);
  }

  TraceView& view_;
  std::vector<trace::FunctionId> canonical_ids_;
  std::vector<Loop> loops_; ///< By canonical id.
  std::optional<trace::ThreadId> thread_;
  std::optional<Interruptions> interruptions_;
};

} // namespace

void add_periods(TraceView& view, std::vector<Row>& rows) {
  PeriodFinder finder(view, rows);
  walk_by_thread(view, finder);
}

} // namespace tracer::analysis
