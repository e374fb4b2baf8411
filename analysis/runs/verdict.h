// What --fail-above makes of two traces that each have several runs. docs/man/tracer-report.md has the rules.
#pragma once

#include "analysis/diff.h"
#include "analysis/runs/significance.h"

#include <functional>

namespace tracer::analysis {

/// Something that has grown from a typical run of one trace to a typical run of the other.
struct Growth {
  std::string place;
  Change change;
  std::string remark = {};
};

struct Verdict {
  std::vector<Growth> regressions; ///< The largest first.
  std::optional<Growth> doubt;     ///< The largest that is beyond the limit, but may be chance.
};

/// The same measurement in both traces.
struct Paired {
  Samples base;
  Samples other;

  Change change() const;
  void add(const Paired& more, double factor = 1);
};

/// Tells regressions from chance.
class Judge {
public:
  /// The more there is to compare, the more each must stand out, so that false alarms are no more frequent.
  Judge(const Tolerance& tolerance, size_t comparisons);

  /// The tolerance's percentage is of `whole`, which `part` may be all of.
  bool is_beyond_limit(const Change& part, const Change& whole) const;
  /// `describe` is for a doubt.
  bool is_regression(const Paired& part, const Change& whole, const std::function<Growth()>& describe);
  Verdict conclude(std::vector<Growth> regressions) const;

private:
  Tolerance tolerance_;
  double most_chance_;
  std::optional<Growth> doubt_;
};

/// Something that only one of the traces has.
struct Unmatched {
  size_t index;
  double calls;
};

/// The indexes of those that seem to be one function under two names: they are called equally often, and come
/// in the same order among those that are.
std::vector<std::pair<size_t, size_t>> find_renames(const std::vector<Unmatched>& gone,
                                                    const std::vector<Unmatched>& added);

/// Compares paths of calls by their total or self time on the CPU.
Verdict judge_paths(TraceView& base, TraceView& other, const Tolerance& tolerance, bool by_self_time);

/// Compares the rows that `gather` finds in each run.
Verdict judge_rows(TraceView& base, TraceView& other, const Tolerance& tolerance, const Metric& metric,
                   const std::function<std::vector<Row>(TraceView&)>& gather);

} // namespace tracer::analysis
