// The lists of names after -f and -s.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/metrics.h"

namespace tracer::cmds {

/// The index of `typed` in `known`, whatever its case, and with `_` for `-`. Fails with the alternatives.
size_t find_field(std::string_view typed, const std::vector<std::string>& known);

/// Splits the value of -f into names: `a,b`, `+c` to add to `defaults`, `all` for all of `known`, or `none`.
std::vector<std::string> expand_field_list(std::string_view typed, std::string_view defaults,
                                           const std::vector<std::string>& known);

/// Fails if it is one of those that only --async has.
void refuse_async_field(std::string_view name);

/// Turns the names after -f and -s into metrics. Without the option, these give the defaults.
class MetricNames {
public:
  /// `averaged` is "total" or "self" under --avg-total or --avg-self.
  MetricNames(analysis::Grouping grouping, bool has_times, std::string averaged = "", bool is_async = false);

  /// Offers these too.
  void add(std::span<const analysis::Metric> metrics);

  std::vector<const analysis::Metric*> fields(const std::optional<std::string>& typed) const;
  analysis::SortKeys sort_keys(const std::optional<std::string>& typed) const;

private:
  const analysis::Metric* find(std::string name) const;

  std::string averaged_;
  bool has_times_;
  bool by_thread_;
  bool is_async_;
  std::vector<const analysis::Metric*> metrics_;
  std::vector<std::string> names_;
};

} // namespace tracer::cmds
