// The values of the program's counters over time, in bounded memory. A counter belongs to a process,
// whichever of its threads set it. Where there are too many settings, those within one tick become one step.
#pragma once

#include "analysis/calls.h"

#include <map>

namespace tracer::analysis {

/// One setting of a counter, or several in a row.
struct CounterStep {
  uint64_t start;
  uint64_t end;
  uint64_t settings;
  int64_t value; ///< From `end` on.
  int64_t least;
  int64_t most;
};

struct Counter {
  trace::FunctionId function;
  uint32_t pid;
  /// In time order. Under -r, the first may be the last setting before the range.
  std::vector<CounterStep> steps = {};
};

struct Counters {
  std::vector<Counter> plots;
  uint64_t merged_settings = 0;  ///< Those whose own value is lost.
  uint64_t dropped_settings = 0; ///< Of the counters that there was no room for.
};

/// Takes settings in any order.
class CounterPlotter {
public:
  CounterPlotter(const TraceView& view, size_t most_counters, size_t most_steps);

  /// `text` is the call's arguments.
  void add(const Call& call, std::string_view text);
  /// For a setting from before the time that is plotted. The last of those is kept.
  void add_earlier(const Call& call, std::string_view text);
  /// Finds the value that each counter has when the range of -r starts.
  void add_earlier_values(TraceView& view);
  Counters take();

  trace::FunctionId canonical_id(trace::FunctionId function) const { return canonical_ids_[function]; }
  bool is_counter(trace::FunctionId function) const {
    return view_.functions().info(function).pseudo == trace::PseudoKind::counter;
  }

private:
  struct Plot : Counter {
    unsigned tick_bits = 0;
    std::optional<CounterStep> earlier = {};
  };

  /// Null if there is no room for another.
  Plot* plot_of(const Call& call);
  void coalesce(Plot& plot);
  void make_room();

  const TraceView& view_;
  std::vector<trace::FunctionId> canonical_ids_;
  size_t most_counters_;
  size_t most_steps_;
  std::map<std::pair<uint32_t, trace::FunctionId>, Plot> plots_; ///< By process and name.
  size_t steps_ = 0;
  uint64_t dropped_settings_ = 0;
};

} // namespace tracer::analysis
