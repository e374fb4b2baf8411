// `tracer tui`: a trace in the terminal.
#pragma once

#include "analysis/metrics.h"

namespace tracer::views::tui {

struct BrowserOptions {
  bool color = true;
  bool starts_in_report = false;
  std::vector<const analysis::Metric*> columns; ///< Of the report.
  analysis::SortKeys sort_keys;
};

/// Runs until the user quits. Returns the view's warnings, which it has shown too.
std::vector<std::string> browse(analysis::TraceView& view, const BrowserOptions& options);

} // namespace tracer::views::tui
