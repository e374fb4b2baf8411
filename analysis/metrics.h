// The numbers that a report can show, and sort by.
#pragma once

#include "analysis/statistics.h"

namespace tracer::analysis {

struct Metric {
  enum class Unit : uint8_t { nanoseconds, count, id, hundredths_of_percent };

  std::string_view name;    ///< After -f and -s.
  std::string_view heading; ///< In text.
  std::string_view key;     ///< In CSV and JSON.
  Unit unit;
  std::optional<uint64_t> (*value)(const Row&);
  bool needs_percentiles = false; ///< Or the deviation, which is gathered with them.

  /// A value as a plain number, or nothing.
  std::string digits(std::optional<uint64_t> amount) const;
  const char* suffix() const { return unit == Unit::hundredths_of_percent ? "%" : ""; }
};

/// Those that make sense for the grouping, with or without --async.
std::vector<const Metric*> metrics_for(Grouping grouping, bool is_async = false);

/// Those that need `add_periods`, which are not among the above.
std::span<const Metric> period_metrics();

/// A null key stands for the name.
using SortKeys = std::vector<const Metric*>;

/// By the first key that differs: the largest time or count first, but ids and names in rising order.
void sort_rows(std::vector<Row>& rows, const SortKeys& keys);

} // namespace tracer::analysis
