#pragma once

#include "analysis/metrics.h"

namespace tracer::cmds {

/// Turns the names after -f and -s into metrics. Without the option, these give the defaults.
class MetricNames {
public:
  /// `averaged` is "total" or "self" under --avg-total or --avg-self.
  MetricNames(analysis::Grouping grouping, bool has_times, std::string averaged = "");

  std::vector<const analysis::Metric*> fields(const std::optional<std::string>& typed) const;
  analysis::SortKeys sort_keys(const std::optional<std::string>& typed) const;

private:
  const analysis::Metric* find(std::string name) const;

  std::string averaged_;
  bool has_times_;
  bool by_thread_;
  std::vector<const analysis::Metric*> metrics_;
  std::vector<std::string> names_;
};

} // namespace tracer::cmds
